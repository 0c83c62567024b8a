"""The chart against enumeration, and the parser as users meet it."""

import json
from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import DEMO_TREEBANK, reference_scores, refusal, succeed
from itree import Parser, attachment_scores, read_treebank
from itree._chart import best_tree
from itree.commands import main as itree
from itree.parsing import model as parsing_model
from itree_samplers import InfiniteTree

TEXT = "the old sailor found a wombat near Oslo .\nsang\n"
HEADS = [3, 3, 4, 0, 6, 4, 8, 4, 4, 0]


@cache
def projective_trees(length):
    """Every head assignment, from 1, with one root and no crossing arcs."""

    def descends(word, ancestor, heads):
        for _ in heads:
            word = word if word in (0, ancestor) else heads[word - 1]
        return word == ancestor

    def projective(heads):
        spans = ((h, w) for m, h in enumerate(heads, 1) for w in range(min(h, m) + 1, max(h, m)))
        return all(descends(w, 0, heads) for w in range(1, length + 1)) and all(descends(w, h, heads) for h, w in spans)

    return [heads for heads in product(range(length + 1), repeat=length) if heads.count(0) == 1 and projective(heads)]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("split")
    InfiniteTree(split_tags="xpos", classes=2, sweeps=20, chains=2, random_state=0).fit(DEMO_TREEBANK, run=folder)
    return folder


def derivation_weight(lattice, grammar, ratios, heads, states):
    """The model's product for one tree, with a (node, class) for each word."""
    weight = 1.0
    for word, (node, k) in enumerate(states):
        _, tag, _ = lattice.nodes[node]
        weight *= lattice.emission[node] * ratios[word, k]
        weight *= 1 if heads[word] else grammar.root_weight[k] * lattice.allowed[-1, node]
        for side, others in enumerate((range(word - 1, -1, -1), range(word + 1, len(heads)))):
            before = None
            for child in [*(states[other] for other in others if heads[other] == word + 1), None]:
                _, before_tag, before_local = lattice.nodes[before[0]] if before else (0, 0, 0)
                _, child_tag, child_local = lattice.nodes[child[0]] if child else (0, 0, 0)
                row = grammar.row[side, tag, before_tag] + k - grammar.first_class[tag]
                share, own = lattice.word_share[node, side, before_local], lattice.word_weight[node, side, before_local]
                weight *= float(share) * float(grammar.tag_weight[row, child_tag]) + float(own[child_local])
                if child:
                    weight *= float(grammar.subclass_weight[row, child[1]]) * lattice.allowed[node, child[0]]
                    weight *= lattice.arc_weight[int(before is not None), node, child[0]]
                    weight *= float(grammar.sibling_weight[side, before[1], child[1]]) if before else 1
                before = child
    return weight


@pytest.mark.parametrize(
    ("split", "length", "pruned"), [(True, 1, False), (True, 4, False), (True, 4, True), (False, 5, False)]
)
def test_the_chart_matches_enumeration(run, monkeypatch, split, length, pruned):
    monkeypatch.setattr(parsing_model, "TAG_THRESHOLD", 0)
    monkeypatch.setattr(parsing_model, "MOST_TAGS", 2)
    model, rng = Parser(run)._model, np.random.default_rng(0)
    grammar = model.grammars[0] if split else model.unsplit
    lattice = model.lattice(["the", "old", "wombat", "sang", "."][:length])
    # Weights of one size, so that every derivation matters to the sums.
    for name in ("tag_weight", "subclass_weight", "sibling_weight", "root_weight"):
        getattr(grammar, name)[:] = rng.uniform(0.2, 1, getattr(grammar, name).shape)
    lattice = replace(
        lattice,
        emission=rng.uniform(0.2, 1, lattice.emission.shape),
        arc_weight=rng.uniform(0.2, 1, lattice.arc_weight.shape),
        allowed=rng.random(lattice.allowed.shape) < (0.6 if pruned else 1),
    )
    found, ratios = lattice.marginals(grammar), grammar.word_ratios(lattice.entries)
    every = list(zip(found.node.tolist(), found.classes.tolist(), strict=True))
    arcs, states = np.zeros_like(found.arcs), np.zeros_like(found.states)
    for chosen in product(
        *([state for state in every if lattice.nodes[state[0], 0] == word] for word in range(length))
    ):
        for heads in projective_trees(length):
            weight = derivation_weight(lattice, grammar, ratios, heads, chosen)
            for state, head in zip(chosen, heads, strict=True):
                arcs[chosen[head - 1][0] if head else -1, state[0]] += weight
                states[every.index(state)] += weight
    total = arcs[-1].sum()
    assert found.log_partition == pytest.approx(np.log(total), abs=1e-5)
    np.testing.assert_allclose(found.arcs, arcs / total, rtol=1e-5)
    np.testing.assert_allclose(found.states, states / total, rtol=1e-5)


@given(st.integers(1, 5), st.integers(0, 2**30))
def test_the_best_tree_matches_enumeration(length, seed):
    score = np.random.default_rng(seed).random((length + 1, length))
    best = max(projective_trees(length), key=lambda heads: score[np.array(heads) - 1, np.arange(length)].sum())
    assert tuple(best_tree(score)) == best


def test_the_grammars_are_distributions(run):
    model = Parser(run)._model
    assert len(model.grammars) == 2
    for grammar in (model.unsplit, *model.grammars):
        np.testing.assert_allclose(grammar.tag_weight.sum(1), 1, rtol=1e-5)
        np.testing.assert_allclose(np.add.reduceat(grammar.subclass_weight, grammar.first_class[:-1], 1), 1, rtol=1e-5)


@pytest.mark.parametrize("options", [[], ["--unsplit"]])
def test_parsing_text(run, tmp_path, options):
    (tmp_path / "in.txt").write_text(TEXT)
    succeed(itree, "parse", run, tmp_path / "in.txt", "-o", tmp_path / "out.conllu", *options)
    parsed = read_treebank(tmp_path / "out.conllu")
    assert parsed.heads == HEADS
    assert (parsed.xpos[:5], parsed.upos[5]) == (["DT", "JJ", "NN", "VBD", "DT"], "NOUN")
    assert " ".join(parsed._column(7)) == "det amod nsubj root det obj case obl punct root"
    assert [label if options else label.rpartition("-")[0] for label in parsed.misc("Class")] == parsed.xpos
    assert all(0.5 < float(p) <= 1 for p in parsed.misc("HeadProb"))


def test_gold_columns_are_not_read_and_the_rest_survives(run, tmp_path):
    kept = ["# sent_id = s", "# text = they'll sing", "1-2\tthey'll\t_\t_\t_\t_\t_\t_\t_\t_"]
    rows = [
        "1\tthey\tthey\tX\tNN\t_\t1\tx\t2:x\tKeep=1",
        "2\twill\t_\tX\t_\t_\t9\tx\t_\t_",
        "3\tsing\t_\t_\t_\t_\t_\t_\t_\t_",
    ]
    (tmp_path / "in.conllu").write_text("\n".join([*kept, "0.1\tgap\t_\t_\t_\t_\t_\t_\t1:x\t_", *rows]))
    parsed = Parser(run).parse(tmp_path / "in.conllu")
    assert (parsed.lines[:3], parsed.misc("Keep")[0]) == (kept, "1")
    assert (len(parsed.lines), set(parsed._column(8))) == (7, {"_"})
    assert (parsed.heads, parsed.xpos, parsed.upos) == ([3, 3, 0], ["PRP", "MD", "VB"], ["PRON", "AUX", "VERB"])
    trusting = Parser(run, use_tags=True).parse(tmp_path / "in.conllu")
    assert (trusting.xpos, trusting.upos) == (["NN", "MD", "VB"], ["X", "X", "VERB"])


def test_pruning_always_leaves_a_tree(run, tmp_path, monkeypatch):
    monkeypatch.setattr(parsing_model, "ARC_THRESHOLD", 2)
    (tmp_path / "in.txt").write_text(TEXT)
    assert Parser(run).parse(tmp_path / "in.txt").heads == HEADS


@pytest.mark.parametrize("clause", ["she found the old map near Oslo and", ". the . qzx the"])
def test_a_sentence_of_500_words(run, tmp_path, clause):
    (tmp_path / "in.txt").write_text(" ".join((clause.split() * 100)[:500]))
    Parser(run).parse(tmp_path / "in.txt").write(tmp_path / "out.conllu")
    parsed = read_treebank(tmp_path / "out.conllu")
    assert (parsed.heads.count(0), parsed.sentences[0].fault) == (1, None)
    (tmp_path / "in.txt").write_text("a " * 1001)
    assert "over 1,000 words" in refusal(itree, "parse", run, tmp_path / "in.txt", "-o", tmp_path / "x")


def test_induced_classes_parse_too(tmp_path):
    InfiniteTree(sweeps=20, random_state=0).fit(DEMO_TREEBANK, run=tmp_path)
    assert Parser(tmp_path).score(DEMO_TREEBANK)["uas"] > 97
    assert "not split" in refusal(itree, "parse", tmp_path, DEMO_TREEBANK, "-o", tmp_path / "x", "--unsplit")


def test_one_training_sentence_is_enough(tmp_path):
    (tmp_path / "t.dp").write_text("dogs\tN\t2\tnsubj\nbark\tV\t0\troot\n")
    InfiniteTree(split_tags="xpos", sweeps=1).fit(tmp_path / "t.dp", run=tmp_path / "run")
    assert list(Parser(tmp_path / "run").parse(tmp_path / "t.dp")._column(7)) == ["nsubj", "root"]
    assert "replace the input" in refusal(itree, "parse", tmp_path / "run", tmp_path, "-o", tmp_path / "t.dp")


def test_attachment_by_hand(tmp_path):
    (tmp_path / "gold.dp").write_text("a\tX\t2\tdet:x\nb\tX\t0\troot\nc\tX\t2\tobj\n,\t,\t2\tpunct\n")
    (tmp_path / "found.dp").write_text("a\tX\t2\tdet\nb\tX\t0\troot\nc\tX\t2\tobl\n,\t,\t3\tpunct\n")
    scores = attachment_scores(read_treebank(tmp_path / "gold.dp"), read_treebank(tmp_path / "found.dp"))
    assert list(scores.values()) == pytest.approx([4, 75, 100, 50, 200 / 3])
    assert "not the words" in refusal(itree, "eval", tmp_path / "found.dp", "--reference", DEMO_TREEBANK)


def test_splits_help_on_german_and_score_as_the_reference_scorer_says(data, tmp_path):
    german, scores = read_treebank(data / "treebanks/UD_German-GSD/de_gsd-ud-dev.conllu"), []
    train, held_out, parsed = (tmp_path / f"{name}.conllu" for name in ("train", "gold", "parsed"))
    cut = german.word_lines[german.sentences[600].start - 1] + 1
    train.write_text("\n".join(german.lines[:cut]))
    held_out.write_text("\n".join(german.lines[cut:]))
    InfiniteTree(split_tags="upos", sweeps=100, random_state=0).fit(train, run=tmp_path / "run")
    for options in (["--unsplit"], []):
        succeed(itree, "parse", tmp_path / "run", held_out, "-o", parsed, "--generative", *options)
        scores.append(json.loads(succeed(itree, "eval", parsed, "--reference", held_out))["uas"])
    assert scores[1] > scores[0] + 2
    assert scores[1] == pytest.approx(reference_scores(data, "parse", held_out, parsed)["uas"], abs=1e-4)
