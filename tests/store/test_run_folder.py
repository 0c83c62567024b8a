"""What a run may replace in its folder, and what it must not pass off as a result."""

import json
import shutil
import signal

import numpy as np
import pytest

from helpers import COMMANDS, DEMO_DOCUMENTS, DEMO_TREEBANK, ROOT, refusal, succeed
from itree import InputError, TopicForest
from itree.training.loop import Chain
from itree_samplers import HLDA, InfiniteTree
from nfntm import NFNTM

TOPICS, SAMPLE, ITREE = COMMANDS["itree-topics"], COMMANDS["itree-sample"], COMMANDS["itree"]
QUICK = ["--model=hlda", "--sweeps=2", "--quiet", "--overwrite"]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}


def test_overwriting_removes_only_what_a_run_recorded(tmp_path):
    corpus = shutil.copy(DEMO_DOCUMENTS, tmp_path / "classes.csv")
    (tmp_path / "chains/7").mkdir(parents=True)
    (tmp_path / "chains/7/trace.csv").write_text("mine")
    theirs = contents(tmp_path)
    succeed(TOPICS, "train", corpus, "-o", tmp_path, *QUICK, "--chains=2")
    recorded = {tmp_path / name for name in json.loads((tmp_path / "run.json").read_text())["files"]}
    assert contents(tmp_path).keys() == recorded | theirs.keys()
    succeed(TOPICS, "train", corpus, "-o", tmp_path, *QUICK)
    assert theirs.items() <= contents(tmp_path).items()
    assert not (tmp_path / "chains/2/trace.csv").exists()


@pytest.mark.parametrize("name", ["report.html", "run.json", "trace.csv", "forest.json"])
def test_a_strangers_file_is_not_replaced(name, tmp_path):
    (tmp_path / name).write_text('{"mine": 1}')
    assert f"{name}: no run" in refusal(TOPICS, "train", DEMO_DOCUMENTS, "-o", tmp_path, *QUICK)
    assert contents(tmp_path) == {tmp_path / name: b'{"mine": 1}'}


@pytest.mark.parametrize("flag", ["--overwrite", "--resume"])
def test_a_runs_own_file_is_not_replaced_while_it_is_the_input(flag, tmp_path):
    succeed(SAMPLE, DEMO_TREEBANK, "-o", run := tmp_path / "run", "--sweeps=1")
    (link := tmp_path / "link.conllu").symlink_to(run / "tagged.conllu")
    before = contents(run)
    assert "replace the input" in refusal(SAMPLE, link, "-o", run, "--sweeps=1", flag)
    with pytest.raises(InputError, match="replace the input"):
        HLDA(sweeps=1).fit(run / "classes.csv").save(run, overwrite=True)
    assert contents(run) == before


def test_comparisons_and_grids_spare_their_inputs(tmp_path):
    succeed(TOPICS, "train", DEMO_DOCUMENTS, "-o", tmp_path / "run", *QUICK)
    reference = shutil.copy(DEMO_DOCUMENTS, tmp_path / "comparison.csv")
    assert "the input" in refusal(ITREE, "compare", tmp_path / "run", "--reference", reference, "-o", tmp_path)
    shutil.copy(DEMO_DOCUMENTS, tmp_path / "grid.csv")
    (tmp_path / "grid.toml").write_text('model = "hlda"\ninputs = "grid.csv"\noutput = "."')
    assert "the input" in refusal(ITREE, "grid", tmp_path / "grid.toml")


def test_a_manifest_cannot_claim_files_outside_its_folder(tmp_path):
    succeed(TOPICS, "train", DEMO_DOCUMENTS, "-o", run := tmp_path / "run", *QUICK)
    (tmp_path / "mine.txt").write_text("mine")
    (run / "run.json").write_text((run / "run.json").read_text().replace("usage.json", "../mine.txt"))
    refusal(TOPICS, "train", DEMO_DOCUMENTS, "-o", run, *QUICK)
    assert (tmp_path / "mine.txt").exists()


def test_a_run_of_the_first_format_can_be_overwritten(tmp_path):
    run = shutil.copytree(ROOT / "tests/stored_runs/format-1/tree-split", tmp_path / "run")
    succeed(TOPICS, "train", DEMO_DOCUMENTS, "-o", run, *QUICK)
    assert not [*run.glob("*.conllu"), *run.glob("chains/*/*")]


@pytest.mark.parametrize(
    ("model", "data", "total", "least", "is_whole"),
    [
        (InfiniteTree(classes=5), DEMO_TREEBANK, "sweeps", 43, lambda model: len(model.classes_) == 5),
        (
            NFNTM(preset="paper", epochs=20, max_topics=8),
            DEMO_DOCUMENTS,
            "epochs",
            20,
            lambda model: model.result_.adjacency.max() > 0.9,
        ),
    ],
)
def test_a_resume_finishes_the_burn_in(model, data, total, least, is_whole, tmp_path, monkeypatch):
    step = Chain.step
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(
            Chain, "step", lambda self: (step(self), len(self.trace) < 10 or signal.raise_signal(signal.SIGINT))
        )
        model.set_params(random_state=0).fit(data, run=tmp_path)
    for _ in range(2):
        model.set_params(**{total: 15}).fit(data, run=tmp_path, resume=True)
        assert len(model.trace_) == least
    assert f"went on to {least}" in model.metrics_["warnings"][-1]
    assert is_whole(model)


def test_a_resume_takes_what_is_left_open_from_the_run(tmp_path):
    HLDA(sweeps=2, eta=0.3, chains=2).fit(DEMO_DOCUMENTS, run=tmp_path)
    HLDA(sweeps=3).fit(DEMO_DOCUMENTS, run=tmp_path, resume=True)
    model = HLDA.load(tmp_path)
    assert (model.eta, model.chains, len(model.trace_)) == (0.3, 2, 3)


@pytest.mark.parametrize(
    ("model", "data", "said"),
    [
        (InfiniteTree(sweeps=1, zeta=2), DEMO_TREEBANK, "--zeta has no effect with markov children"),
        (InfiniteTree(sweeps=1, classes=3, gamma=2), DEMO_TREEBANK, "--gamma has no effect"),
        (InfiniteTree(sweeps=1, sequence=True, children="markov"), DEMO_TREEBANK, "--children has no effect"),
        (HLDA(sweeps=1, min_df=2), np.eye(3), "--min-df has no effect"),
        (NFNTM(preset="paper", epochs=1, posterior="gaussian", concentration=3), np.eye(3), "--concentration has no"),
        (InfiniteTree(sweeps=1, children="simultaneous", zeta=2, gamma=2), DEMO_TREEBANK, None),
    ],
)
def test_an_ignored_option_draws_a_warning(model, data, said, caplog):
    model.fit(data)
    assert said in caplog.text if said else "no effect" not in caplog.text


def test_a_fitted_model_keeps_its_result():
    model = HLDA(sweeps=2).fit(DEMO_DOCUMENTS)
    with pytest.raises(AttributeError):
        model.forest_ = TopicForest(np.eye(2), ["a", "b"], [None, 0])
    with pytest.raises(AttributeError):
        model.result_.forest = TopicForest(np.eye(2), ["a", "b"], [None, 0])
    assert model.edit(name={0: "All"}).forest_.names[0] == "All" != model.forest_.names[0]


def test_samples_say_which_label_each_class_number_has(tmp_path):
    model = InfiniteTree(split_tags="upos", sweeps=20, chains=2, random_state=0).fit(DEMO_TREEBANK, run=tmp_path)
    with np.load(tmp_path / "samples.npz") as stored:
        samples, labels = (stored[name][1] for name in ("classes", "labels"))
    assert np.mean(labels[samples] == np.array(model.labels_)) > 0.8


def test_inference_needs_no_metrics(tmp_path):
    weights = HLDA(sweeps=5).fit(DEMO_DOCUMENTS, run=tmp_path).doc_topics_
    (tmp_path / "metrics.json").write_text("{}")
    model = HLDA.load(tmp_path)
    np.testing.assert_allclose(model.transform(DEMO_DOCUMENTS), weights)
    assert model.set_output(transform="pandas").transform(["comet orbit"]).columns[0] == "0"


def test_an_unknown_kind_of_children_is_not_tagged_as_another(tmp_path):
    succeed(SAMPLE, DEMO_TREEBANK, "-o", run := tmp_path / "run", "--sweeps=1")
    (run / "run.json").write_text((run / "run.json").read_text().replace("markov", "cousins"))
    assert "'cousins'" in refusal(ITREE, "tag", run, DEMO_TREEBANK, "-o", tmp_path / "out.conllu")
