"""Growing a treebank: valid trees, kept corrections, picked sentences, and files that join."""

import io
import json

import numpy as np
import pandas
import pytest
from udtools import udeval

from benchmarks.growing import errors
from helpers import CASES, DEMO_TREEBANK, refusal, save, succeed
from itree import Parser, read_treebank
from itree.commands import main as itree
from itree.data.treebank import DEPREL, HEAD, comment_value
from itree_samplers import InfiniteTree

TREEBANKS, DEMO = CASES / "treebanks", read_treebank(DEMO_TREEBANK)


def trained(path, run):
    InfiniteTree(split_tags="upos", sweeps=20, chains=1, random_state=0).fit(path, run=run)
    return run


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    return trained(DEMO_TREEBANK, tmp_path_factory.mktemp("demo"))


@pytest.fixture(scope="module")
def german(data, tmp_path_factory):
    """A run on 200 trees, and 200 others."""
    folder, text = (
        tmp_path_factory.mktemp("german"),
        (data / "treebanks/UD_German-GSD/de_gsd-ud-dev.conllu").read_text(),
    )
    blocks = text.strip().split("\n\n")
    train, gold = (save(folder, f"{n}.conllu", "\n\n".join(blocks[n::4]) + "\n\n") for n in (0, 2))
    return trained(train, folder / "run"), gold


def test_nearly_every_parse_passes_the_whole_validator(german, tmp_path):
    run, gold = german
    Parser(run).parse(gold, retag=True).write(tmp_path / "out.conllu")
    own, found = errors(run / "tagged.conllu", "de"), errors(tmp_path / "out.conllu", "de")
    assert errors(TREEBANKS / "half-corrected.conllu", "fr")
    assert len(set().union(*(found[test] for test in found.keys() - own.keys()))) <= 6


def test_raw_output_is_scored_as_uds_scorer_does(german, tmp_path):
    run, gold = german
    trees = read_treebank(gold)
    text = " ".join(comment_value(trees.comments(sentence), "text") for sentence in trees.sentences)
    succeed(itree, "parse", run, save(tmp_path, "t.txt", text), "-o", tmp_path / "out.conllu", "--raw")
    scores = json.loads(succeed(itree, "eval", tmp_path / "out.conllu", "--reference", gold))
    theirs = udeval.evaluate(
        *(udeval.load_conllu(io.StringIO(path.read_text()), "", {}) for path in (gold, tmp_path / "out.conllu"))
    )
    for key, name in {
        "token_f1": "Tokens",
        "sentence_f1": "Sentences",
        "feats": "UFeats",
        "lemmas": "Lemmas",
        "las": "LAS",
    }.items():
        assert scores[key] == pytest.approx(100 * theirs[name].f1)
        assert scores[key] < 100


def test_a_tokenised_contraction_draws_a_warning(german, tmp_path, caplog):
    Parser(german[0]).parse(save(tmp_path, "t.txt", "Er geht zum Markt .\n"))
    assert "'zum'" in caplog.text
    assert "--raw --lines" in caplog.text


def test_given_heads_are_kept_and_the_rest_makes_a_tree(demo, tmp_path):
    succeed(itree, "parse", demo, TREEBANKS / "half-corrected.conllu", "-o", tmp_path / "a.conllu", "--keep-heads")
    parsed = read_treebank(tmp_path / "a.conllu")
    assert (parsed.heads[2], list(parsed.column(DEPREL))[2], parsed.misc("HeadProb")[2]) == (1, "dep", None)

    rng, heads = np.random.default_rng(0), []
    for sentence in DEMO.sentences:  # random trees, with arcs that cross
        order = rng.permutation(len(sentence)) + 1
        heads += [int(rng.choice(order[:at])) if at else 0 for at in order.argsort()]
    is_given = rng.random(len(heads)) < 0.4
    lines = DEMO.edited_lines({}, {HEAD: np.where(is_given, np.array(heads, str), "_").tolist()})
    Parser(demo).parse(save(tmp_path, "t.conllu", "\n".join(lines)), keep_heads=True).write(tmp_path / "b.conllu")
    parsed = read_treebank(tmp_path / "b.conllu")
    assert np.equal(parsed.heads, heads)[is_given].all()
    assert len(parsed.trees(skip_invalid=False)) == parsed.heads.count(0)
    assert list(parsed.column(DEPREL)) == list(DEMO.column(DEPREL))


def test_given_heads_that_make_a_cycle_are_refused(demo, tmp_path):
    path = save(
        tmp_path, "t.conllu", "".join(f"{n}\tw\t_\t_\t_\t_\t{head}\t_\t_\t_\n" for n, head in enumerate("_32", 1))
    )
    assert "cycle" in refusal(itree, "parse", demo, path, "-o", tmp_path / "out", "--keep-heads")


def test_training_takes_partly_annotated_trees(tmp_path):
    is_open = np.random.default_rng(0).random(len(DEMO.words)) < 0.4
    is_open[[sentence.start for sentence in DEMO.sentences]] = False
    cells = {column: np.where(is_open, "_", list(DEMO.column(column))).tolist() for column in (HEAD, DEPREL)}
    run = trained(save(tmp_path, "t.conllu", "\n".join(DEMO.edited_lines({}, cells))), tmp_path / "run")
    tagged = InfiniteTree.load(run).result_.treebank
    assert [mark == "Yes" for mark in tagged.misc("HeadInferred")] == is_open.tolist()
    assert np.equal(tagged.heads, DEMO.heads)[~is_open].all()
    assert Parser(run).score(DEMO)["las"] > 90


def test_pick_prefers_what_is_new_and_leaves_out_what_is_known(demo, tmp_path):
    known = [" ".join(DEMO.words_of(sentence)) for sentence in DEMO.sentences[:5]]
    easy, strange = (
        "The farmer found a letter in Paris .",
        "Whether quarks , gluons or nothing matters more remains unclear .",
    )
    text = save(tmp_path, "t.txt", "\n".join([*known, easy, strange, strange]))
    succeed(itree, "pick", demo, text, "-n", 9, "-o", tmp_path / "batch.conllu")
    batch = read_treebank(tmp_path / "batch.conllu")
    assert [" ".join(batch.words_of(sentence)) for sentence in batch.trees(skip_invalid=False)] == [strange, easy]
    assert "other text" in refusal(itree, "pick", demo, DEMO_TREEBANK, "-o", tmp_path / "none.conllu")
    succeed(itree, "pick", demo, TREEBANKS / "raw-a.txt", "-o", tmp_path / "raw.conllu")
    assert read_treebank(tmp_path / "raw.conllu").words.count(".") == 2


def test_outputs_can_be_joined(demo):
    parser, paths = Parser(demo), [TREEBANKS / "raw-a.txt", TREEBANKS / "raw-b.txt"]
    together, apart = parser.parse(paths, raw=True), [parser.parse(path, raw=True) for path in paths]
    assert together.sentence_ids() == apart[0].sentence_ids() + apart[1].sentence_ids()
    assert len(set(together.sentence_ids())) == 3
    assert [line.split()[1] for line in together.lines if line.startswith("# new")] == [
        "newdoc",
        "newpar",
        "newpar",
        "newdoc",
        "newpar",
    ]


def test_odd_tokens_survive_a_parse(demo, tmp_path):
    for name in ("conllu-nbsp.conllu", "conllu-mwt-typo.conllu"):
        succeed(itree, "parse", demo, TREEBANKS / name, "-o", tmp_path / name)
        assert json.loads(succeed(itree, "eval", tmp_path / name, "--reference", TREEBANKS / name))["word_f1"] == 100
    assert "2-3\tdont\t_\t_\t_\tTypo=Yes" in (tmp_path / name).read_text()
    assert {"❤️", "."} < set(Parser(demo).parse(TREEBANKS / "raw-emoji.txt", raw=True).words)
    numbered = save(tmp_path, "n.txt", "1\tA whole sentence\n2\tAnd then another\n")
    assert "line numbers" in refusal(itree, "parse", demo, numbered, "-o", tmp_path / "out")


def test_a_reason_tells_two_heads_apart_and_a_typo_is_no_suspect(tmp_path):
    succeed(itree, "check", TREEBANKS / "check-reason.conllu", "-o", tmp_path / "a.csv")
    suspects = pandas.read_csv(tmp_path / "a.csv")
    reasons = suspects.query("column == 'head'")["reason"].str.extract(r"attaches (.*) in \d.* chances, and (.*) in \d")
    assert (reasons[0].notna() & (reasons[0] != reasons[1])).all()
    assert len(reasons)
    assert not suspects["reason"].str.contains("XPOS|features| _").any()

    tags = ["VERB" if at in (1, 2) else tag for at, tag in enumerate(DEMO.upos)]
    lines = DEMO.edited_lines({"CorrectForm": [None, "x", *[None] * (len(tags) - 2)]}, {3: tags})
    succeed(itree, "check", save(tmp_path, "t.conllu", "\n".join(lines)), "-o", tmp_path / "b.csv")
    assert 2 not in pandas.read_csv(tmp_path / "b.csv").query("sentence == 1")["word"].tolist()
