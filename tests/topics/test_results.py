"""A run stores what it was given, and all that it shows follows from that."""

import json
import shutil

import numpy as np
import pandas
import pytest

from helpers import CASES, COMMANDS, DEMO_DOCUMENTS, DEMO_TREEBANK, ROOT, outcome, refusal, save, succeed
from itree_samplers import HLDA, NestedHDP
from nfntm import NFNTM
from planted import plant, trees

TOPICS, ITREE = COMMANDS["itree-topics"], COMMANDS["itree"]
DEMO = pandas.read_csv(DEMO_DOCUMENTS, dtype=str)
NEW_DOCUMENTS = ROOT / "docs/demo/new-documents.csv"
RUNS = CASES / "runs"


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    succeed(TOPICS, "train", DEMO_DOCUMENTS, "-o", folder, "--sweeps=60", "--date-column=year")
    return folder


@pytest.fixture
def run(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "run")


def stored_json(run, name):
    return json.loads((run / f"{name}.json").read_text())


@pytest.mark.parametrize(
    ("command", "options", "total"),
    [
        ("itree-topics", ["--model=hlda", "--depth=2"], "--sweeps"),
        ("nfntm", ["--preset=paper", "--max-topics=6"], "--epochs"),
    ],
)
def test_a_resume_with_no_other_option_keeps_everything(command, options, total, tmp_path):
    table = DEMO.assign(key="é" + DEMO["id"], rival=DEMO["text"].str[::-1]).rename(columns={"text": "answer"})
    corpus, run = save(tmp_path, "in.csv", table.to_csv(index=False).encode("cp1252")), tmp_path / "run"
    options += ["--text-column=answer", "--id-column=key", "--encoding=cp1252", "--date-column=year", "--seed=7"]
    options += ["--max-words=50", "--language=none", "--period=2y", "--test", corpus]
    succeed(COMMANDS[command], "train", corpus, "-o", run, f"{total}=3", *options)
    later = save(tmp_path, "later.csv", table.assign(team=list("ab") * 60)[["key", "team"]].to_csv(index=False))
    succeed(ITREE, "report", run, "--metadata", later, "--id-column=key", "--group-column=team")
    before = outcome(run)
    succeed(COMMANDS[command], "train", corpus, "-o", run, f"{total}=5", "--resume")
    after = outcome(run)
    assert (len(after["trace.csv"]), after.keys()) == (5, before.keys())
    assert after["doc_metadata.csv"] == before["doc_metadata.csv"]
    assert after["doc_metadata.csv"].startswith("doc,year,label,team\né1,")
    assert after["run.json"] == before["run.json"].replace(f'"{total[2:]}": 3', f'"{total[2:]}": 5')
    scores = stored_json(run, "metrics")
    assert scores["test"] == scores["train"] != json.loads(before["metrics.json"])["test"]
    assert "max_words 50, not 5000" in refusal(
        COMMANDS[command], "train", corpus, "-o", run, "--resume", "--max-words=5000"
    )


def test_word_classes_resume_with_their_preset_seed_and_encoding(tmp_path):
    treebank = save(tmp_path, "in.conllu", DEMO_TREEBANK.read_text().encode("utf-16"))
    command = [COMMANDS["itree-sample"], treebank, "-o", tmp_path / "run"]
    succeed(*command, "--sweeps=1", "--preset=paper", "--seed=3", "--encoding=utf-16")
    succeed(*command, "--sweeps=2", "--resume")
    manifest = stored_json(tmp_path / "run", "run")
    assert (manifest["seed"], manifest["settings"]["preset"]) == (3, "paper")


def test_a_python_resume_leaves_defaults_open(tmp_path):
    HLDA(sweeps=2, depth=2, max_words=40, date_column="year").fit(DEMO_DOCUMENTS, run=tmp_path)
    model = HLDA(sweeps=3).fit(DEMO_DOCUMENTS, run=tmp_path, resume=True)
    assert (len(model.forest_.vocabulary), set(model.prevalence()["by"])) == (40, {"year", "label"})


def test_the_table_of_documents_is_whole_and_its_columns_can_be_used_later(tmp_path):
    succeed(TOPICS, "train", DEMO_DOCUMENTS, "-o", tmp_path, "--sweeps=2", "--model=hlda")
    table = pandas.read_parquet(tmp_path / "documents.parquet")
    assert table[["doc", "text", "column:year"]].to_numpy().tolist() == DEMO[["id", "text", "year"]].to_numpy().tolist()
    succeed(ITREE, "report", tmp_path, "--date-column=year")
    assert "year" in set(pandas.read_csv(tmp_path / "prevalence.csv")["by"])


@pytest.mark.parametrize("at_first", [True, False])
def test_no_texts_sets_a_signature_aside_without_storing_it(at_first, tmp_path):
    texts = [text + "\nWritten by Secret Agent" * (n % 4 == 0) for n, text in enumerate(DEMO["text"])]
    HLDA(sweeps=2, no_texts=at_first, random_state=0).fit(texts, run=tmp_path)
    HLDA(sweeps=3, no_texts=True, random_state=0).fit(texts, run=tmp_path, resume=True)
    model = HLDA.load(tmp_path)
    assert model.forest_.vocabulary.tokenizer("Comet.\nWritten by Secret Agent") == ["comet"]
    assert "secret" not in repr(model.forest_.vocabulary.tokenizer)
    assert not [path for path in tmp_path.rglob("*.*") if b"secret" in path.read_bytes().lower()]


def test_no_texts_stores_and_quotes_none(tmp_path):
    secret = DEMO.assign(text=[f"secret{n} {text}" for n, text in enumerate(DEMO["text"])], remark="secret remark")
    corpus, run = save(tmp_path, "in.csv", secret.to_csv(index=False)), tmp_path / "run"
    succeed(TOPICS, "train", corpus, "-o", run, "--sweeps=30", "--no-texts", "--date-column=year", "--test", corpus)
    succeed(TOPICS, "train", corpus, "-o", run, "--sweeps=31", "--resume")
    succeed(ITREE, "edit", run, RUNS / "merge.toml", "-o", tmp_path / "edited")
    more = save(tmp_path, "more.txt", "secretly a comet in orbit")
    succeed(TOPICS, "update", tmp_path / "edited", more, "-o", tmp_path / "updated")
    for folder in (run, tmp_path / "edited", tmp_path / "updated"):
        table = pandas.read_parquet(folder / "documents.parquet")
        assert list(table.dropna(axis=1, how="all")) == ["doc", "checksum", "column:year", "column:label"]
        files = [path for path in folder.rglob("*") if path.is_file()]
        assert not [path for path in files if b"secret" in path.read_bytes() or path.name == "test.npz"]
        assert stored_json(folder, "evidence")["topics"][0]["documents"][0]["doc"] in set(table["doc"])


@pytest.mark.parametrize("name", ["doc_topics.csv", "doc_metadata.csv", "prevalence.csv", "doc_paths.csv"])
def test_a_damaged_table_is_made_again(name, run, trained):
    (run / name).write_text((run / name).read_text()[:500])
    succeed(ITREE, "report", run)
    assert outcome(run) == outcome(trained)


def test_an_export_spares_the_table_of_metadata(run, tmp_path):
    table, before = shutil.copy(DEMO_DOCUMENTS, tmp_path / "table_topics.csv"), outcome(run)
    assert "the input" in refusal(
        ITREE, "report", run, "--metadata", table, "--group-column=year", "--export", tmp_path
    )
    assert (table.read_bytes(), outcome(run)) == (DEMO_DOCUMENTS.read_bytes(), before)


@pytest.mark.parametrize("output", ["run", "."])
def test_a_run_inside_its_corpus_is_not_read_as_documents(output, tmp_path):
    for number, text in enumerate(DEMO["text"][:20]):
        save(tmp_path, f"{number}.txt", text)
    for _ in range(2):
        succeed(TOPICS, "train", tmp_path, "-o", tmp_path / output, "--sweeps=2", "--model=hlda", "--overwrite")
        assert stored_json(tmp_path / output, "metrics")["documents"] == 20


@pytest.mark.parametrize("no_texts", [False, True])
def test_an_update_has_each_document_once(no_texts, tmp_path):
    HLDA(sweeps=5, no_texts=no_texts, random_state=0).fit(DEMO_DOCUMENTS, run=tmp_path)
    model = HLDA.load(tmp_path)
    overlapping = pandas.concat(pandas.read_csv(RUNS / name) for name in ("overlap.csv", "four-new.csv"))
    assert list(model.update(overlapping).document_weights().index) == [*DEMO["id"], "301", "302", "303", "304"]
    assert model.update(RUNS / "four-new.csv").metrics_["documents"] == 124
    assert model.update(RUNS / "overlap.csv").metrics_["documents"] == 120
    grown = pandas.concat([DEMO, pandas.read_csv(NEW_DOCUMENTS, dtype=str)])
    assert list(model.update(grown).document_weights().index) == list(grown["id"])
    assert model.update(DEMO.assign(text=DEMO["text"] + " moon")).metrics_["documents"] == 240


def test_lines_are_known_by_their_text_and_get_distinct_ids(tmp_path):
    lines = list(DEMO["text"])
    model = HLDA(sweeps=5, random_state=0).fit(save(tmp_path, "first.txt", "\n".join([*lines[:80], "no comment"])))
    model = model.update(save(tmp_path, "second.txt", "\n".join([*lines[70:100], "no comment"])))
    model = model.update(save(tmp_path, "second.txt", "\n".join(lines[95:])))
    ids = model.document_weights().index
    assert (len(ids), ids.is_unique, ids[81]) == (122, True, "second.txt:11")


def test_an_id_that_is_taken_by_another_text_is_not_lost(trained, tmp_path):
    other = save(tmp_path, "other.csv", "id,year,label,text\n7,2024,sky,comet orbit moon\n")
    assert NestedHDP.load(trained).update(other).document_weights().index[-1] == "other.csv:7"


def test_several_files_are_told_apart_without_their_paths(tmp_path):
    old, new = (save(tmp_path, f"{month}/in.txt", "\n".join(DEMO["text"][at::2])) for at, month in enumerate("ab"))
    succeed(TOPICS, "train", old, "-o", tmp_path / "run", "--sweeps=2", "--model=hlda", "--no-texts")
    succeed(TOPICS, "update", tmp_path / "run", old, new, new, "-o", tmp_path / "more")
    ids = list(pandas.read_csv(tmp_path / "more/doc_paths.csv")["doc"])
    assert (len(ids), ids[60]) == (120, "b/in.txt:1")


def test_words_that_training_never_had_fit_badly():
    counts = pandas.concat([DEMO, pandas.read_csv(NEW_DOCUMENTS)])["text"].str.get_dummies(" ")
    assert len(NFNTM(random_state=0).fit(counts[:120]).update(counts[120:]).metrics_["new_topics"]) == 1


def test_a_dropped_leafs_documents_go_to_its_parent_or_nowhere():
    model = NFNTM(random_state=0).fit(plant(trees(3, 2), 600, 400, 60, seed=0, paths=1)[0])
    before = model.report().tables()["documents"]["topic"]
    assert model.forest_.parents[:4] == [None, 0, 0, None]
    after = model.edit(drop=[1]).report().tables()["documents"]["topic"]
    assert after.equals(before.replace(1, 0))
    assert model.edit(drop=[0, 1, 2]).report().tables()["documents"]["topic"].isna().equals(before < 3)


def test_an_update_is_told_where_word_vectors_have_moved(tmp_path):
    vectors = save(tmp_path, "vectors.txt", "comet 1 0\nmoon 1 0.1\noven 0 1\nviolin -1 0\ncello -1 0.1\n")
    succeed(COMMANDS["nfntm"], "train", DEMO_DOCUMENTS, "-o", tmp_path / "run", "--embeddings", vectors, "--epochs=1")
    update, moved = (
        [COMMANDS["nfntm"], "update", tmp_path / "run", NEW_DOCUMENTS, "-o", tmp_path / "new"],
        tmp_path / "v.txt",
    )
    vectors.rename(moved)
    assert "--embeddings" in refusal(*update)
    succeed(*update, "--embeddings", moved)


def test_an_edited_runs_misfits_and_typical_documents_are_its_own(run, tmp_path, caplog):
    succeed(ITREE, "edit", run, RUNS / "merge.toml", "-o", edited := tmp_path / "edited")
    succeed(TOPICS, "infer", edited, DEMO_DOCUMENTS, "-o", tmp_path / "out.csv")
    assert pandas.read_csv(tmp_path / "out.paths.csv")["path"].notna().all()
    assert stored_json(edited, "evidence")["fits"][50] < stored_json(run, "evidence")["fits"][50]
    assert "fit worse" not in caplog.text

    succeed(ITREE, "edit", run, save(tmp_path, "e.toml", "drop = [0]\nmove = { 2 = 1 }"), "-o", edited, "--overwrite")
    weights = NestedHDP.load(edited).document_weights(subtrees=True)
    for topic, evidence in zip(weights, stored_json(edited, "evidence")["topics"], strict=True):
        assert evidence["npmi"] is not None
        for each in evidence["documents"]:
            assert each["weight"] == pytest.approx(weights[topic][each["doc"]], abs=1e-3)
    assert stored_json(edited, "metrics")["train"]["topics"] == weights.shape[1]


def test_a_merge_in_a_run_with_no_counts_states_no_misfit(tmp_path):
    model = NestedHDP.load(ROOT / "tests/stored_runs/format-2/nested-hdp").edit(merge=[[0, 1]])
    model.write_doc_topics(DEMO_DOCUMENTS, tmp_path / "out.csv")
    assert pandas.read_csv(tmp_path / "out.paths.csv")["misfit"].isna().all()


def test_numpy_numbers_are_settings(tmp_path):
    model = NFNTM(epochs=np.int64(1), max_topics=np.int32(4), max_df=np.float32(0.5), random_state=np.int64(0))
    model.fit(DEMO_DOCUMENTS, run=tmp_path)
    assert stored_json(tmp_path, "run")["settings"]["epochs"] == 1
