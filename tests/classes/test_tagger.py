"""Tagging new trees: exact inference under a normalised model."""

import json
from collections import Counter, defaultdict
from itertools import product
from math import prod

import numpy as np
import pytest

import tree_oracle as oracle
from helpers import DEMO_TREEBANK, succeed
from itree import read_treebank, tagging_scores
from itree.classes.lists import Belief
from itree.classes.tagger import Tagger
from itree.commands import main as itree
from itree_samplers import InfiniteTree
from itree_samplers.tree.cli import main as sample
from tree_cases import KINDS

NEW = "she\tPRP\t2\nfound\tVBD\t0\nsix\tCD\t4\nwombats\tNNS\t2\n.\t.\t2\n\nThe\tDT\t2\nzookeeper\tNN\t3\nsang\tVBD\t0\n"


def fitted(kind, **options):
    children = "markov" if kind == "sequence" else kind
    return InfiniteTree(children=children, sequence=kind == "sequence", random_state=0, **options).fit(DEMO_TREEBANK)


@pytest.mark.parametrize("kind", KINDS)
def test_inference_matches_enumeration(kind):
    model, rng = fitted(kind, preset="paper", classes=3, sweeps=2), np.random.default_rng(0)
    tagger, training = Tagger(model.result_), read_treebank(DEMO_TREEBANK)
    trees = [[(0, 0, head) for head in training.heads[each.start : each.stop]] for each in training.sentences]
    served = list(oracle.dishes(trees, [int(label) for label in model.labels_], kind).values())
    chains, zeta = [getattr(side, "base", side) for side in tagger.sides], model.trace_[-1].get("zeta")
    mass, counts = chains[0].mass, oracle.event_counts(served, kind)
    if kind == "simultaneous":
        counts = defaultdict(Counter)
        for side, chain in zip(("left", "right"), chains, strict=True):
            for (head, classes), copies in zip(chain.lists, chain.copies, strict=True):
                for k in (*classes, 0):
                    counts[head, side, None][k] += copies
    else:
        tables = np.zeros(len(mass))
        for k, n in (cell for row in counts.values() for cell in row.items()):
            tables[k] += sum(mass[k] / (mass[k] + i) for i in range(n))
        np.testing.assert_allclose(mass, model.trace_[-1]["alpha"] * tables / tables.sum(), rtol=0.005)

    def predictive(dish):
        p = prod(
            ((counts[context][k] + mass[k]) / (counts[context].total() + mass.sum())) ** n
            for context, row in oracle.event_counts([dish], kind).items()
            for k, n in row.items()
        )
        if kind != "simultaneous":
            return p
        return (served.count(dish) + zeta * p) / (sum(other[:2] == dish[:2] for other in served) + zeta)

    heads = [3, 3, 0, 5, 3]
    emitted = [Belief(np.sort(rng.choice([1, 2, 3], size, False)), rng.random(size)) for size in (3, 2, 3, 1, 3)]
    expected = [np.zeros(len(each.classes)) for each in emitted]
    for places in product(*(range(len(each.classes)) for each in emitted)):
        z = [int(each.classes[place]) for each, place in zip(emitted, places, strict=True)]
        p = prod(map(predictive, oracle.dishes([[(0, 0, head) for head in heads]], z, kind).values()))
        p *= prod(each.weights[place] for each, place in zip(emitted, places, strict=True))
        for row, place in zip(expected, places, strict=True):
            row[place] += p
    log_p, posteriors = tagger.infer(heads, emitted)
    assert log_p == pytest.approx(np.log(expected[0].sum()))
    for ours, row in zip(posteriors, expected, strict=True):
        np.testing.assert_allclose(ours, row / row.sum())


def test_both_presets_are_distributions_over_the_same_outcomes():
    taggers = [Tagger(fitted("markov", preset=preset, sweeps=5).result_) for preset in ("default", "paper")]
    for tagger in taggers:
        np.testing.assert_allclose(tagger.emissions.sum(0)[1:], 1)
        assert (np.diff(tagger.emissions.indptr) > 0).all()
    words = ["the", "THE", "wombats", "3.5", "東京"]
    first, second = (tagger.entries.sentence(words).tolist() for tagger in taggers)
    assert first == second
    assert first[0] + taggers[0].entries.size == first[1] < min(first[2:])


@pytest.mark.parametrize("kind", KINDS)
def test_the_default_finds_few_right_classes_and_tags_unknown_words(kind, tmp_path):
    model = fitted(kind, sweeps=40)
    assert model.metrics_["classes"] < 30
    # Only order tells this grammar's determiners, numbers and adjectives apart.
    assert model.metrics_["upos"]["many_to_one"] > (90 if kind in ("markov", "sequence") else 80)
    (tmp_path / "new.dp").write_text(NEW)
    upos = {each.label: each.gold["upos"][0][0] for each in model.classes_}
    predicted = [upos[label] for label in model.predict(tmp_path / "new.dp")]
    assert [predicted[i] for i in (0, 1, 3, 5, 6)] == ["PRON", "VERB", "NOUN", "DET", "NOUN"]
    assert model.score(DEMO_TREEBANK) > fitted(kind, classes=2, sweeps=5).score(DEMO_TREEBANK)


def test_the_command(tmp_path):
    (tmp_path / "new.dp").write_text(NEW)
    (tmp_path / "new.txt").write_text("she found six wombats\n")
    succeed(sample, DEMO_TREEBANK, "-o", tmp_path / "split", "--split-tags=xpos", "--sweeps=5")
    printed = json.loads(succeed(itree, "tag", tmp_path / "split", tmp_path / "new.dp", "-o", tmp_path / "out.conllu"))
    tagged, model = read_treebank(tmp_path / "out.conllu"), InfiniteTree.load(tmp_path / "split")
    assert (printed["words"], printed["unknown"]) == (8, 3)
    assert printed["log_probability_per_word"] == model.score(tmp_path / "new.dp")
    assert tagged.misc("Class") == model.predict(tmp_path / "new.dp")
    assert [label.rpartition("-")[0] for label in tagged.misc("Class")] == tagged.xpos
    assert all(0 < float(p) <= 1 for p in tagged.misc("ClassProb"))
    succeed(itree, "tag", tmp_path / "split", tmp_path / "new.txt", "-o", tmp_path / "out.conllu")
    assert read_treebank(tmp_path / "out.conllu").heads == [2, 0, 4, 2]

    succeed(sample, DEMO_TREEBANK, "-o", tmp_path / "hmm", "--sequence", "--sweeps=5")
    succeed(itree, "tag", tmp_path / "hmm", tmp_path / "new.txt", "-o", tmp_path / "out.conllu")
    assert all(read_treebank(tmp_path / "out.conllu").misc("Class"))


def test_german_classes_carry_over_to_unseen_text(data):
    german = data / "treebanks/UD_German-GSD"
    model = InfiniteTree(sweeps=30, random_state=0).fit(german / "de_gsd-ud-dev.conllu")
    test = read_treebank(german / "de_gsd-ud-test.conllu.gz")
    assert tagging_scores(model.predict(test), test.upos)["many_to_one"] > 70
