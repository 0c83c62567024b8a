"""The runs that each release stored open whole, and go on."""

import csv
import json
import re
import shutil

import numpy as np
import pandas
import pytest
from sklearn.metrics import adjusted_mutual_info_score

import itree
import itree_samplers
import nfntm
from helpers import CASES, COMMANDS, DEMO_DOCUMENTS, ROOT, refusal, succeed

MODELS = {"tree": itree_samplers.InfiniteTree, "nested": itree_samplers.NestedHDP, "hlda": itree_samplers.HLDA}


STORED = sorted(run for run in ROOT.glob("tests/stored_runs/*/*/") if not run.name.startswith("items"))


def shown_by(run):
    """What a user can read in a run's own files."""
    tables = {path.name: path.read_text() for path in run.glob("*.c*") if path.name != "trace.csv"}
    if "classes.csv" in tables and (run / "chains").exists():  # their probabilities are estimated anew
        tables["classes.csv"] = pandas.read_csv(run / "classes.csv").drop(columns="support", errors="ignore").to_dict()
        tables["tagged.conllu"] = re.sub(r"ClassProb=[\d.]+", "", tables["tagged.conllu"])
    for name in tables.keys() & {"prevalence.csv", "differences.csv"}:  # their intervals are worked out anew
        tables[name] = pandas.read_csv(run / name).drop(columns=["low", "high"]).to_dict()
    if "doc_paths.csv" in tables:  # its labels and its weight's last digit may change
        tables["doc_paths.csv"] = [row[:3] + row[4:5] for row in csv.reader(tables["doc_paths.csv"].splitlines())]
        tables["doc_topics.csv"] = pandas.read_csv(run / "doc_topics.csv").round(6).to_dict()
        tables["evidence"] = json.loads((run / "evidence.json").read_text())["topics"]
        tables["topics"] = [
            [topic.get(key) for key in ("id", "name", "parent", "weight", "words", "support")]
            for topic in json.loads((run / "forest.json").read_text())["topics"]
        ]
    return tables | json.loads((run / "metrics.json").read_text())


def check_weights(found, stored, is_converted):
    if is_converted:
        assert np.mean(found.argmax(1) == stored.argmax(1)) > 0.9
        assert np.abs(found - stored).sum(1).mean() / 2 < 0.15
    else:
        np.testing.assert_allclose(found, stored, atol=1e-5)


@pytest.mark.parametrize("stored", STORED, ids=lambda path: "/".join(path.parts[-2:]))
@pytest.mark.parametrize("rewritten", [False, True])
def test_stored_runs_open_whole_and_resume(stored, rewritten, tmp_path):
    run = shutil.copytree(stored, tmp_path / "run")
    if rewritten:
        succeed(COMMANDS["itree"], "report", run)
        after = shown_by(run)
        assert {name: after[name] for name in shown_by(stored)} == shown_by(stored)
    model = MODELS.get(stored.name.partition("-")[0], nfntm.NFNTM).load(run)
    if isinstance(model, itree_samplers.InfiniteTree):
        data = shutil.copy(run / "tagged.conllu", tmp_path)
        treebank = itree.read_treebank(data)
        assert model.labels_ == treebank.misc("Class")
        assert np.mean(np.array(model.predict(treebank)) == model.labels_) > 0.5
        assert itree.Parser(run).score(treebank)["uas"] > 50
    else:
        data, weights = DEMO_DOCUMENTS, pandas.read_csv(stored / "doc_topics.csv").iloc[:, 2:].to_numpy()
        manifest = json.loads((stored / "run.json").read_text())
        # A retired model's run keeps its weights, and today's model gives new documents about the same.
        is_converted = manifest["format"] < 4 and stored.name not in ("hlda", "nfntm-paper")
        np.testing.assert_allclose(model.doc_topics_, weights, atol=1e-6)
        if "history" in manifest:
            check_weights(model.transform(ROOT / "docs/demo/new-documents.csv"), weights[120:], is_converted)
            assert (model.topics()["name"][0], len(model.prevalence()) > 0) == ("The largest subject", True)
            with pytest.raises(itree.InputError, match="edited or updated"):
                model.fit(data, run=run, resume=True)
            return
        check_weights(model.transform(data), weights, is_converted)
        changed = model.edit(drop=model.forest_.ids[-1:]).update(CASES / "runs/overlap.csv")
        assert changed.update(CASES / "runs/four-new.csv").metrics_["documents"] == 124
    total, before = "epochs" if isinstance(model, nfntm.NFNTM) else "sweeps", len(model.trace_)
    done = len(model.set_params(**{total: before + 1}).fit(data, run=run, resume=True).trace_)
    assert done > before + 1 if data == DEMO_DOCUMENTS and is_converted else done == before + 1
    assert json.loads((run / "run.json").read_text())["format"] == 4
    if data == DEMO_DOCUMENTS and is_converted:  # today's model starts anew, and finds the same subjects
        before, after = (pandas.read_csv(each / "doc_paths.csv")["topic"] for each in (stored, run))
        assert adjusted_mutual_info_score(before, after) > 0.8
    if (stored / "doc_metadata.csv").exists():
        assert (run / "doc_metadata.csv").read_text() == (stored / "doc_metadata.csv").read_text()


@pytest.mark.parametrize("finished", [True, False])
def test_the_first_format_resumes_with_its_own_stop_list(finished, tmp_path):
    run = shutil.copytree(CASES / "runs/format-1-nested", tmp_path / "run")
    words = itree.TopicForest.load(run).vocabulary
    for name in () if finished else ("metrics.json", "forest.json", "forest.npz"):
        (run / name).unlink()
    options = ["-o", run, "--resume", "--sweeps=21", "--seed=1"]
    succeed(COMMANDS["itree-topics"], "train", CASES / "runs/format-1-documents.csv", *options)
    model = itree_samplers.NestedHDP.load(run)
    assert (model.forest_.vocabulary, len(model.trace_)) == (words, 20 + 50)


@pytest.mark.parametrize("name", ["doc_topics.csv", "doc_metadata.csv"])
def test_an_earlier_formats_table_that_lost_rows_is_named(name, tmp_path):
    run = shutil.copytree(ROOT / "tests/stored_runs/format-2/nested-updated", tmp_path / "run")
    (run / name).write_text("".join((run / name).read_text().splitlines(True)[:60]))
    assert f"{name}: damaged" in refusal(COMMANDS["itree"], "report", run)


def test_an_earlier_neural_run_resumes_with_no_total(tmp_path):
    run = shutil.copytree(ROOT / "tests/stored_runs/format-2/nfntm-embedded", tmp_path / "run")
    succeed(COMMANDS["nfntm"], "train", DEMO_DOCUMENTS, "-o", run, "--resume")
    assert len(nfntm.NFNTM.load(run).forest_) == 4


def test_a_stored_run_of_numbers_opens_whole_and_resumes(tmp_path):
    run = shutil.copytree(ROOT / "tests/stored_runs/format-4/items-gaussian", tmp_path / "run")
    treebank, model = itree.read_treebank(run / "tagged.conllu"), itree_samplers.InfiniteTree.load(run)
    data = [np.array(treebank.words, float)]
    assert model.labels_ == treebank.misc("Class") == model.predict(data)
    assert len(model.set_params(sweeps=21).fit(data, run=run, resume=True).trace_) == 21
