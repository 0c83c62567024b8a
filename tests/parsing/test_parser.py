"""The chart against enumeration, and the parser as users meet it."""

import json
from functools import cache
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import DEMO_TREEBANK, reference_scores, refusal, succeed
from itree import Parser, attachment_scores, read_treebank
from itree.commands import main as itree
from itree.parsing import model as parsing_model
from itree.parsing.decoding import CANDIDATES, Choices, all_pairs, best_trees, crossing
from itree.parsing.words import Words
from itree_samplers import InfiniteTree

TEXT = "the old sailor found a wombat near Oslo .\nsang\n"
HEADS = [3, 3, 4, 0, 6, 4, 8, 4, 4, 0]


def descends(word, ancestor, heads):
    for _ in heads:
        word = word if word in (0, ancestor) else heads[word - 1]
    return word == ancestor


@cache
def trees(length):
    """Every head assignment, from 1, with one root and no cycle."""
    rooted = (heads for heads in product(range(length + 1), repeat=length) if heads.count(0) == 1)
    return [heads for heads in rooted if all(descends(word + 1, 0, heads) for word in range(length))]


@cache
def projective_trees(length):
    def is_projective(heads):
        return all(descends(w, h, heads) for m, h in enumerate(heads, 1) for w in range(min(h, m) + 1, max(h, m)))

    return list(filter(is_projective, trees(length)))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("split")
    InfiniteTree(split_tags="xpos", classes=2, sweeps=20, chains=2, random_state=0).fit(DEMO_TREEBANK, run=folder)
    return folder


def derivation_weight(lattice, grammar, emission, heads, states):
    """The model's product for one tree, with a (node, class) for each word."""
    arcs, weight = dict(zip(zip(lattice.head, lattice.child, strict=True), lattice.arc_weight, strict=True)), 1.0
    spans, cells, cell_weights = lattice.head_words
    for word, (node, k) in enumerate(states):
        tag, own = lattice.tag[node], slice(*spans[node])
        of_word = dict(zip(map(tuple, cells[own]), cell_weights[own, 0], strict=True))
        shares = dict(zip(map(tuple, cells[own, :2]), cell_weights[own, 1], strict=True))
        weight *= emission[node, k] * (1 if heads[word] else grammar.root_weight[k])
        for side, others in enumerate((range(word - 1, -1, -1), range(word + 1, len(heads)))):
            before = 0
            for child in [*(states[other] for other in others if heads[other] == word + 1), None]:
                drawn, row = lattice.tag[child[0]] if child else 0, grammar.row[side, tag, before]
                of_class = float(grammar.tag_weight[row + k - grammar.first_class[tag], drawn])
                weight *= shares.get((side, before), 1) * of_class + of_word.get((side, before, drawn), 0)
                if child:
                    weight *= float(grammar.subclass_weight[side, int(before > 0), k, child[1]])
                    weight *= arcs.get((node, child[0]), (0, 0))[int(before > 0)]
                before = drawn
    return weight


@pytest.mark.parametrize(
    ("split", "length", "pruned"), [(True, 1, False), (True, 4, False), (True, 4, True), (False, 5, False)]
)
def test_the_chart_matches_enumeration(run, monkeypatch, split, length, pruned):
    """The sentence comes second in its lattice."""
    monkeypatch.setattr(parsing_model, "TAG_THRESHOLD", 0)
    monkeypatch.setattr(parsing_model, "MOST_TAGS", 2)
    model, rng = Parser(run)._annotator.drafter.model, np.random.default_rng(0)
    grammar, forms = model.grammars[0] if split else model.unsplit, ["she", "sang", "the", "old", "wombat", "sang", "."]
    words = Words.of(forms[: 2 + length], np.isin(range(2 + length), [0, 2]), None)
    head, child = all_pairs(words)
    lattice = model.lattice(words, head[head >= 0], child[head >= 0], None, None)[0]
    # Weights of one size, so that every derivation matters to the sums.
    for each in (
        grammar.tag_weight,
        grammar.subclass_weight,
        grammar.root_weight,
        lattice.emission,
        lattice.arc_weight,
    ):
        each[:] = rng.uniform(0.2, 1, each.shape)
    lattice = lattice.restricted(rng.random(len(lattice.head)) < (0.6 if pruned else 1))
    found = lattice.marginals(grammar)
    every = list(zip(found.node.tolist(), found.classes.tolist(), strict=True))
    ratios = grammar.word_ratios(lattice.entries[lattice.word], found.node, found.classes)
    emission, nodes = dict(zip(every, lattice.emission[found.node] * ratios, strict=True)), len(lattice.word)
    arcs, states = np.zeros((nodes + 1, nodes)), np.zeros_like(found.states)
    for chosen in product(*([each for each in every if lattice.word[each[0]] == 2 + at] for at in range(length))):
        for heads in projective_trees(length):
            weight = derivation_weight(lattice, grammar, emission, heads, chosen)
            for state, head in zip(chosen, heads, strict=True):
                arcs[chosen[head - 1][0] if head else -1, state[0]] += weight
                states[every.index(state)] += weight
    total, own = arcs[-1].sum(), lattice.word >= 2
    assert found.log_partition[1] == pytest.approx(np.log(total), abs=1e-5)
    np.testing.assert_allclose(found.arcs * own[lattice.head], arcs[lattice.head, lattice.child] / total, rtol=1e-5)
    np.testing.assert_allclose(found.roots * own, arcs[-1] / total, rtol=1e-5)
    np.testing.assert_allclose(found.states * own[found.node], states / total, rtol=1e-5)


@given(st.integers(1, 5), st.integers(0, 2**30))
def test_the_best_trees_match_enumeration(length, seed):
    scores, own = np.random.default_rng(seed).random((length, length + 1)), np.arange(length)
    words, choices = Words.of(["a"] * length, own == 0, None), Choices.best(np.log(scores), CANDIDATES)
    scores /= scores.sum(1, keepdims=True)
    for margin, options in ((np.inf, projective_trees(length)), (0, trees(length))):
        assert tuple(best_trees(words, choices, margin)) == max(options, key=lambda heads: scores[own, heads].sum())
    some = trees(length)[seed % len(trees(length))]
    assert crossing(words, np.array(some)).any() == (some not in projective_trees(length))


def test_the_grammars_are_distributions(run):
    model = Parser(run)._annotator.drafter.model
    assert len(model.grammars) == 2
    for grammar in (model.unsplit, *model.grammars):
        np.testing.assert_allclose(grammar.tag_weight.sum(1), 1, rtol=1e-5)
        np.testing.assert_allclose(np.add.reduceat(grammar.subclass_weight, grammar.first_class[:-1], -1), 1, rtol=1e-5)


@pytest.mark.parametrize("options", [[], ["--unsplit"]])
def test_parsing_text(run, tmp_path, options):
    (tmp_path / "in.txt").write_text(TEXT)
    succeed(itree, "parse", run, tmp_path / "in.txt", "-o", tmp_path / "out.conllu", *options)
    parsed = read_treebank(tmp_path / "out.conllu")
    assert parsed.heads == HEADS
    assert (parsed.xpos[:5], parsed.upos[5]) == (["DT", "JJ", "NN", "VBD", "DT"], "NOUN")
    assert " ".join(parsed.column(7)) == "det amod nsubj root det obj case obl punct root"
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
    parsed = Parser(run).parse(tmp_path / "in.conllu", retag=True)
    assert (parsed.lines[:3], parsed.misc("Keep")[0]) == (kept, "1")
    assert (len(parsed.lines), set(parsed.column(8))) == (7, {"_"})
    assert (parsed.heads, parsed.xpos, parsed.upos) == ([3, 3, 0], ["PRP", "MD", "VB"], ["PRON", "AUX", "VERB"])
    trusting = Parser(run, use_tags=True).parse(tmp_path / "in.conllu")
    assert (trusting.xpos, trusting.upos) == (["NN", "_", "VB"], ["X", "X", "VERB"])
    assert Parser(run).parse(tmp_path / "in.conllu").xpos == trusting.xpos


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
    assert list(Parser(tmp_path / "run").parse(tmp_path / "t.dp").column(7)) == ["nsubj", "root"]
    assert "replace the input" in refusal(itree, "parse", tmp_path / "run", tmp_path, "-o", tmp_path / "t.dp")


def test_a_long_training_sentence_is_left_out(tmp_path, caplog):
    long = "".join(f"a\tLONG\t{head}\n" for head in range(900))
    for name, text in (("only", long), ("also", f"{long}\ndogs\tN\t2\nbark\tV\t0\n")):
        (tmp_path / "t.dp").write_text(text)
        InfiniteTree(split_tags="xpos", sweeps=1, chains=1).fit(tmp_path / "t.dp", run=tmp_path / name)
    assert "no parser: every sentence has over 300 words" in caplog.text
    assert Parser(tmp_path / "also").parse([["dogs", "bark"]]).xpos == ["N", "V"]


def test_attachment_by_hand(tmp_path):
    (tmp_path / "gold.dp").write_text("a\tX\t2\tdet:x\nb\tX\t0\troot\nc\tX\t2\tobj\n,\t,\t2\tpunct\n")
    (tmp_path / "found.dp").write_text("a\tX\t2\tdet\nb\tX\t0\troot\nc\tX\t2\tobl\n,\t,\t3\tpunct\n")
    scores = attachment_scores(read_treebank(tmp_path / "gold.dp"), read_treebank(tmp_path / "found.dp"))
    assert list(scores.values())[:5] == pytest.approx([4, 75, 100, 50, 200 / 3])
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


def test_heads_that_the_reference_lacks_are_not_scored(tmp_path):
    def tree(name, *arcs):
        rows = (f"{at}\tw\t_\tX\t_\t_\t{head}\t{relation}\t_\t_\n" for at, (head, relation) in enumerate(arcs, 1))
        (tmp_path / name).write_text("".join(rows) + "\n")
        return read_treebank(tmp_path / name)

    gold = tree("gold.conllu", (2, "nsubj"), (0, "root"), ("_", "_"), (2, "_"), (2, "obj"))
    found = tree("found.conllu", (2, "nsubj"), (0, "root"), (2, "obj"), (2, "obl"), (4, "obj"))
    scores = attachment_scores(gold, found)
    assert (scores["uas"], scores["las"]) == pytest.approx((75, 200 / 3))
