"""`itree-sample`, `itree eval` and `InfiniteTree` as users meet them."""

import csv
import json
import signal
import subprocess
import sys

import pytest
from filelock import FileLock
from sklearn.base import clone

from helpers import DEMO_TREEBANK, outcome, reference_scores, refusal, succeed
from itree import InputError, read_treebank, tagging_scores
from itree.commands import main as itree
from itree_samplers import InfiniteTree
from itree_samplers.tree.cli import main as sample
from itree_samplers.tree.engine import TreeEngine

MODELS = [
    ["--children=independent"],
    ["--children=simultaneous"],
    ["--children=markov", "--split-tags=xpos"],
    ["--sequence", "--classes=9"],
    ["--preset=default", "--split-tags=upos", "--chains=2"],
]


@pytest.fixture
def run(tmp_path):
    succeed(sample, DEMO_TREEBANK, "-o", tmp_path / "run", "--preset=paper", "--sweeps=3")
    return tmp_path / "run"


def test_the_demo_finds_word_classes(tmp_path):
    printed = succeed(sample, DEMO_TREEBANK, "-o", tmp_path)
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    assert metrics["upos"]["many_to_one"] > 90
    assert any({"she", "he", "we"} <= set(line.split()) for line in printed.splitlines())
    with (tmp_path / "classes.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert (len(rows), sum(int(row["size"]) for row in rows)) == (metrics["classes"], metrics["words"])


@pytest.mark.parametrize("options", MODELS)
def test_resuming_equals_an_unbroken_run(tmp_path, options):
    common = [DEMO_TREEBANK, "--preset=paper", *options]
    succeed(sample, *common, "-o", tmp_path / "whole", "--sweeps=9")
    succeed(sample, *common, "-o", tmp_path / "parts", "--sweeps=4")
    succeed(sample, *common, "-o", tmp_path / "parts", "--sweeps=9", "--resume")
    succeed(sample, *common, "-o", tmp_path / "other", "--sweeps=9", "--seed=1")
    assert outcome(tmp_path / "whole") == outcome(tmp_path / "parts")
    assert outcome(tmp_path / "whole")["tagged.conllu"] != outcome(tmp_path / "other")["tagged.conllu"]


@pytest.mark.parametrize(
    "options", [{}, {"classes": 8}, {"children": "simultaneous"}, {"split_tags": "upos", "emissions": "types"}]
)
@pytest.mark.parametrize("broken_at", [6, 17])
def test_resuming_inside_and_after_the_burn_in(tmp_path, monkeypatch, options, broken_at):
    model, step = InfiniteTree(sweeps=20, random_state=0, **options), TreeEngine.step

    def interrupted(self, state, done):
        if done == broken_at:
            signal.raise_signal(signal.SIGINT)
        return step(self, state, done)

    model.fit(DEMO_TREEBANK, run=tmp_path / "whole")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(TreeEngine, "step", interrupted)
        model.fit(DEMO_TREEBANK, run=tmp_path / "parts")
    model.fit(DEMO_TREEBANK, run=tmp_path / "parts", resume=True)
    assert outcome(tmp_path / "whole") == outcome(tmp_path / "parts")
    assert len(model.classes_) == options.get("classes", len(model.classes_))


def test_a_run_is_protected(run, tmp_path):
    before, again = outcome(run), ["-o", run, "--preset=paper"]
    (tmp_path / "other.dp").write_text("a\tX\t0\n")
    assert "--overwrite" in refusal(sample, DEMO_TREEBANK, *again)
    assert "rho 0.001, not 0.5" in refusal(sample, DEMO_TREEBANK, *again, "--resume", "--rho=0.5")
    assert "seed 0, not 4" in refusal(sample, DEMO_TREEBANK, *again, "--resume", "--seed=4")
    assert "3 sweeps are done" in refusal(sample, DEMO_TREEBANK, *again, "--resume", "--sweeps=2")
    assert "other data" in refusal(sample, tmp_path / "other.dp", *again, "--resume")
    assert "rho is -1" in refusal(sample, DEMO_TREEBANK, *again, "--overwrite", "--rho=-1")
    assert "UPOS column is empty" in refusal(sample, tmp_path / "other.dp", *again, "--overwrite", "--split-tags=upos")
    with FileLock(run / ".lock"):
        assert "another process" in refusal(sample, DEMO_TREEBANK, *again, "--overwrite")
    assert outcome(run) == before


def test_skipped_sentences_pass_through_unlabelled(tmp_path):
    (tmp_path / "t.dp").write_text("a\tX\t2\nb\tX\t1\n\n=1+1\tX\t0\n")
    assert "t.dp:1: word 1" in refusal(sample, tmp_path / "t.dp", "-o", tmp_path / "run")
    assert not (tmp_path / "run").exists()
    succeed(sample, tmp_path / "t.dp", "-o", tmp_path / "run", "--skip-invalid", "--sweeps=2")
    model = InfiniteTree.load(tmp_path / "run")
    assert (model.labels_, model.metrics_["skipped_sentences"]) == ([None, None, "1"], 1)
    assert ",'=1+1 (1)," in (tmp_path / "run/classes.csv").read_text()


def test_tags_are_seen_only_when_split():
    tagged, bare = read_treebank(DEMO_TREEBANK), read_treebank(DEMO_TREEBANK)
    bare.upos = bare.xpos = ["_"] * len(bare.words)
    model = InfiniteTree(sweeps=3, random_state=0)
    assert clone(model).fit(tagged).labels_ == clone(model).fit(bare).labels_
    labels = model.set_params(split_tags="xpos").fit(tagged).labels_
    assert [label.rpartition("-")[0] for label in labels] == tagged.xpos


def test_python_and_the_command_agree(run, tmp_path):
    InfiniteTree(preset="paper", sweeps=3, random_state=0).fit(DEMO_TREEBANK).save(tmp_path / "saved")
    InfiniteTree.load(run).save(tmp_path / "copied")
    assert outcome(tmp_path / "saved") == outcome(run) == outcome(tmp_path / "copied")


def test_a_sequence_trains_on_plain_text(tmp_path):
    (tmp_path / "t.txt").write_text("the cat sat\nthe dog sat\n")
    succeed(sample, tmp_path / "t.txt", "-o", tmp_path / "run", "--sequence", "--sweeps=2")
    assert all(InfiniteTree.load(tmp_path / "run").labels_)
    assert "no gold tags" in refusal(itree, "eval", tmp_path / "run")


@pytest.mark.parametrize(
    ("module", "arguments", "absent"),
    [
        ("itree_samplers.tree.cli", ["--help"], {"torch", "sklearn"}),
        ("nfntm.cli", ["train", "--help"], {"torch", "sklearn"}),
        ("itree_samplers.topics.cli", ["train", "--help"], {"torch", "sklearn"}),
        ("itree.commands", ["--help"], {"torch", "sklearn"}),
        ("itree_samplers.tree.cli", [str(DEMO_TREEBANK), "-o", "run", "--sweeps=1", "--quiet"], {"torch"}),
    ],
)
def test_imports_stay_light(tmp_path, module, arguments, absent):
    code = f"import sys; from {module} import main; main({arguments}, standalone_mode=False); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).splitlines()[-1].split()
    assert "click" in loaded
    assert not absent & set(loaded)


def test_tagging_scores_by_hand():
    scores = tagging_scores(["a", "a", "b", "b", "c", None], ["X", "X", "X", "X", "Y", "Y"])
    assert scores == pytest.approx(
        {
            "words": 5,
            "unlabelled": 1,
            "classes": 3,
            "many_to_one": 100,
            "one_to_one": 60,
            "mutual_information": 0.500402,
            "v_measure": 200 * 0.500402 / (0.500402 + 1.054920),
            "pairwise_f1": 50,
        },
        rel=1e-5,
    )


@pytest.mark.parametrize("children", ["independent", "simultaneous", "markov"])
def test_the_wsj_sample_scores_as_the_reference_scorer_says(data, tmp_path, children):
    wsj = data / "treebanks/wsj-sample"
    succeed(sample, wsj, "-o", tmp_path, "--preset=paper", "--children", children, "--sweeps=3")
    ours, theirs = (
        json.loads(succeed(itree, "eval", tmp_path)),
        reference_scores(data, "tags", tmp_path / "tagged.conllu"),
    )
    assert ours["words"] == 94_084
    assert {name: ours[name] for name in theirs} == pytest.approx(theirs, abs=1e-4)


@pytest.mark.parametrize("options", [[], ["--split-tags=xpos", "--chains=1"]])
def test_sentences_of_one_word_of_a_thousand_and_with_crossing_arcs(tmp_path, options):
    sentences = [[0], range(1000), [3, 4, 0, 3]]
    malt = "\n".join("".join(f"w{head % 7}\tT{head % 2}\t{head}\n" for head in heads) for heads in sentences)
    (tmp_path / "t.dp").write_text(malt)
    succeed(sample, tmp_path / "t.dp", "-o", tmp_path / "run", "--sweeps=3", *options)
    succeed(itree, "tag", tmp_path / "run", tmp_path / "t.dp", "-o", tmp_path / "out.conllu")
    for path in ("run/tagged.conllu", "out.conllu"):
        assert len([*filter(None, read_treebank(tmp_path / path).misc("Class"))]) == 1005


def test_sentences_may_be_lists_of_words():
    assert len(InfiniteTree(sequence=True, sweeps=2).fit([["a", "b"], ["b", "a", "c"]]).labels_) == 5
    with pytest.raises(InputError, match="--sequence"):
        InfiniteTree().fit([["a", "b"]])
    with pytest.raises(InputError, match="sentence 2"):
        InfiniteTree().fit([["a"], [1]])
