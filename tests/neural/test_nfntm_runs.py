"""`nfntm` and `NFNTM` as users meet them."""

import csv
import json
import shutil

import numpy as np
import pytest
import torch
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from helpers import outcome, reference_scores, refusal, succeed
from itree import InputError, TopicForest, forest_scores, read_corpus
from itree.commands import main as itree
from nfntm import NFNTM
from nfntm.cli import main as nfntm
from nfntm.paper import losses
from planted import plant, trees

TOPICS, WORDS = 6, 15
SMALL = {"max_topics": 20, "batch_size": 32, "random_state": 0}
OPTIONS = ["--max-topics=20", "--batch-size=32", "--quiet"]
torch.set_num_threads(1)


def planted(documents, seed):
    """Texts that each mix a few of six topics with words of their own, and each text's main topic."""
    rng = np.random.default_rng(seed)
    mixtures = rng.dirichlet(np.full(TOPICS, 0.1), documents)
    texts = [" ".join(f"t{t}w{rng.integers(WORDS)}" for t in rng.choice(TOPICS, 40, p=mixture)) for mixture in mixtures]
    return texts, mixtures.argmax(1)


def rows(path):
    with path.open(newline="") as file:
        return list(csv.reader(file))


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """Line 2 is empty and line 3 has no known word; 129 documents are left, so the last batch has one."""
    path = tmp_path_factory.mktemp("corpus") / "corpus.txt"
    first, *rest = planted(129, 0)[0]
    path.write_text("\n".join([first, "", "zebra", *rest]))
    return path


@pytest.fixture(scope="module")
def run(corpus):
    succeed(nfntm, "train", corpus, "-o", corpus.parent / "run", "--epochs=6", *OPTIONS)
    return corpus.parent / "run"


@pytest.mark.parametrize(
    "settings",
    [{}, {"embeddings": "random"}, {"posterior": "gaussian"}, {"structure": "flat"}, {"structure": "random"}],
)
def test_planted_topics_are_recovered(settings):
    forest = NFNTM(preset="paper", epochs=25, concentration=4, **SMALL, **settings).fit(planted(600, 0)[0]).forest_
    sources = [{word[:2] for word in forest.top_words(topic, 10)} for topic in range(len(forest))]
    assert {min(source) for source in sources if len(source) == 1} == {f"t{t}" for t in range(TOPICS)}
    assert settings.get("structure") != "flat" or set(forest.parents) == {None}


@pytest.mark.parametrize(("options", "fixed"), [({}, ["decoder.words"]), ({"embeddings": "random"}, [])])
def test_every_part_of_the_papers_model_learns(options, fixed):
    model = NFNTM(preset="paper", epochs=5, **SMALL, **options).fit(plant(trees(2, 3), 400, 300, 60, seed=0)[0])
    arrays = model.result_.run.checkpoints[0].arrays
    parameters = [name for name, _ in model.result_.weigh.parts[0].network.named_parameters()]
    assert {name.partition(".")[0] for name in parameters} >= {"encoder", "posterior", "attention", "decoder"}
    # Adam's second moment is zero for just the parameters that never had a gradient.
    idle = [name for at, name in enumerate(parameters) if not np.any(arrays.get(f"adam.{at}.exp_avg_sq"))]
    assert idle == fixed


def test_the_run_folder(run):
    header, *table = rows(run / "doc_topics.csv")
    topics = json.loads((run / "forest.json").read_text())["topics"]
    assert header == ["doc", "empty", *(str(topic["id"]) for topic in topics)]
    assert [row[:2] for row in table[:4]] == [["1", "0"], ["2", "1"], ["3", "1"], ["4", "0"]]
    weights = np.array([row[2:] for row in table], float)
    assert len(weights) == 131
    np.testing.assert_allclose(weights.sum(1), 1, atol=1e-5)
    np.testing.assert_allclose(weights.mean(0), [topic["weight"] for topic in topics], atol=0.01)
    assert rows(run / "trace.csv")[0][:3] == ["epoch", "seconds", "loss"]
    assert json.loads((run / "run.json").read_text())["settings"]["max_topics"] == 20


def test_inference_from_a_moved_run_ignores_batch_and_order(run, corpus, tmp_path):
    moved = shutil.copytree(run, tmp_path / "moved")
    succeed(nfntm, "infer", moved, corpus, "-o", tmp_path / "again.csv")
    assert rows(tmp_path / "again.csv") == rows(run / "doc_topics.csv")
    model, texts = NFNTM.load(moved), corpus.read_text().splitlines()
    together = model.transform(texts)
    np.testing.assert_allclose(model.transform((texts * 9)[::-1])[::-1][:131], together, atol=1e-12)
    for index in (0, 1):
        np.testing.assert_allclose(model.transform([texts[index].upper()])[0], together[index], atol=1e-8)
    assert "part of the run" in refusal(nfntm, "infer", moved, corpus, "-o", moved / "doc_topics.csv")


def test_python_and_the_command_agree(run, corpus, tmp_path):
    NFNTM(epochs=6, max_topics=20, batch_size=32, random_state=0).fit(corpus).save(tmp_path / "saved")
    NFNTM.load(run).save(tmp_path / "copied")
    assert outcome(tmp_path / "saved") == outcome(run) == outcome(tmp_path / "copied")


def test_a_loss_that_is_not_finite_keeps_the_checkpoint_and_resuming_is_exact(
    corpus, tmp_path, tmp_path_factory, monkeypatch
):
    arguments, divergence = ["train", corpus, "-o", tmp_path, "--epochs=6", *OPTIONS], losses.divergence
    arguments.append("--preset=paper")
    succeed(nfntm, *arguments, "-o", unbroken := tmp_path_factory.mktemp("unbroken"))
    with monkeypatch.context() as patch:
        patch.setattr(
            losses, "divergence", lambda f, controls: divergence(f, controls) * (np.nan if controls.rho > 4 else 1)
        )
        assert "the kl loss is not finite in epoch 5" in refusal(nfntm, *arguments)
    assert len(rows(tmp_path / "trace.csv")) == 1 + 4
    succeed(nfntm, *arguments, "--resume")
    assert outcome(tmp_path) == outcome(unbroken)


def test_a_larger_total_adds_epochs(run, corpus, tmp_path):
    longer = shutil.copytree(run, tmp_path / "longer")
    succeed(nfntm, "train", corpus, "-o", longer, "--epochs=8", "--resume", *OPTIONS)
    assert rows(longer / "trace.csv")[:7] == rows(run / "trace.csv")
    assert len(NFNTM.load(longer).trace_) == 8


def test_in_a_pipeline():
    pipeline = clone(make_pipeline(CountVectorizer(), NFNTM(epochs=15, **SMALL), LogisticRegression(C=100)))
    assert pipeline.fit(*planted(400, 0)).score(*planted(100, 1)) > 0.85


def test_faults_are_found_before_the_work(run, corpus, tmp_path):
    before = outcome(run)
    (tmp_path / "c.feat").write_text("1:1\n")
    for arguments, message in [
        ([tmp_path / "c.feat"], "--vocabulary"),
        ([corpus, "--device=cuda:99"], "no device"),
        ([corpus, "--embeddings=missing.txt"], "no such file"),
        ([corpus, "--language=english"], "no language code"),
        ([corpus, "--epochs=0"], "epochs is 0"),
    ]:
        assert message in refusal(nfntm, "train", *arguments, "-o", run, "--overwrite")
    assert outcome(run) == before
    assert "--reference" in refusal(itree, "eval", run)


def test_a_forest_prints_as_a_tree_and_refuses_a_cycle():
    forest = TopicForest(np.eye(4), list("abcd"), [None, 0, 1, 0])
    assert [line[: line.index("]")] for line in str(forest).splitlines()] == ["[0", "├─ [1", "│  └─ [2", "└─ [3"]
    with pytest.raises(InputError, match="cycle"):
        TopicForest(np.eye(3), list("abc"), [None, 2, 1])


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_model_moves_between_devices(run, corpus, tmp_path):
    NFNTM(epochs=3, device="cuda", **SMALL).fit(corpus, run=tmp_path)
    for folder in (run, tmp_path):
        on_cpu, on_gpu = (NFNTM.load(folder, device=device).transform(corpus) for device in ("cpu", "cuda"))
        np.testing.assert_allclose(on_cpu, on_gpu, atol=1e-9)


def test_reuters_scores_as_the_reference_scorer_says(data, tmp_path):
    reuters = data / "corpora/reuters"
    vocabulary, test = ["--vocabulary", reuters / "data.vocab"], reuters / "test.feat"
    train = ["train", reuters / "train.feat.gz", "-o", tmp_path, "--epochs=6", "--max-topics=40", "--test", test]
    assert "[0]" in succeed(nfntm, *train, *vocabulary)
    ours = json.loads(succeed(itree, "eval", tmp_path, "--reference", test, *vocabulary))
    theirs = reference_scores(data, "forest", tmp_path, "--reference", test, *vocabulary)
    assert theirs["clnpmi"] is not None
    as_papers = forest_scores(TopicForest.load(tmp_path), read_corpus(test, vocabulary=vocabulary[1]), paper=True)
    assert ours["npmi"] < as_papers["npmi"]
    assert {name: as_papers[name] for name in theirs} == pytest.approx(theirs, abs=1e-4, rel=1e-6)
    assert json.loads((tmp_path / "metrics.json").read_text())["test"] == ours
