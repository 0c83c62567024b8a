"""One estimate from several chains, and what they say of each topic, edge, class and word."""

import csv
import json
from itertools import product

import numpy as np
import pandas
import pytest
from scipy.stats import entropy
from sklearn.metrics import adjusted_rand_score, cohen_kappa_score

from helpers import COMMANDS, DEMO_DOCUMENTS, DEMO_TREEBANK, succeed
from itree import InputError, TopicForest, read_treebank
from itree.classes import consensus
from itree.metrics.partitions import central_partition
from itree.metrics.recurrence import as_groups, kappas, renamed, sureness
from itree.topics.forest.support import Placing, support
from itree_samplers import HLDA, InfiniteTree, NestedHDP


def variation(first, second):
    joint = entropy(np.unique(np.column_stack([first, second]), axis=0, return_counts=True)[1])
    return 2 * joint - entropy(np.bincount(first)) - entropy(np.bincount(second))


def blurred(truth, draws, share, rng):
    """Each draw numbers the groups anew, and puts a share of the items anywhere."""
    groups = truth.max() + 1
    moved = np.where(rng.random((draws, len(truth))) < share, rng.integers(groups, size=(draws, len(truth))), truth)
    return np.array([rng.permutation(groups)[draw] for draw in moved])


@pytest.mark.parametrize("seed", range(4))
def test_the_estimate_has_the_least_variation_of_information(seed):
    draws = blurred(np.array([0, 0, 0, 1, 1, 2]), 7, 0.25, np.random.default_rng(seed))
    candidates = [(0, *rest) for rest in product(range(3), repeat=5)]
    least = min(sum(variation(each, draw) for draw in draws) for each in candidates)
    assert sum(variation(central_partition(draws), draw) for draw in draws) <= least + 1e-9


def test_the_estimate_is_truer_than_any_draw():
    rng, truth = np.random.default_rng(0), np.repeat(np.arange(6), 100)
    draws = blurred(truth, 16, 0.2, rng)
    draws[-1, truth == 1] = draws[-1, truth == 0][0]  # the search starts from a draw that joins two
    assert max(adjusted_rand_score(truth, draw) for draw in draws) < 0.75
    assert adjusted_rand_score(truth, central_partition(draws)) > 0.99
    assert central_partition(rng.integers(5, size=(16, 600))).max() == 0
    assert adjusted_rand_score(draws[0], central_partition(draws[:1])) == 1


def test_overlaps_are_cohens_kappa():
    first, second = blurred(np.repeat(np.arange(3), 30), 2, 0.4, np.random.default_rng(0))
    expected = [[cohen_kappa_score(first == a, second == b) for b in range(3)] for a in range(3)]
    np.testing.assert_allclose(kappas(as_groups(first), as_groups(second)), expected, atol=1e-9)


def placing(parents, topics):
    return Placing.of(TopicForest(np.eye(len(parents)), list("abcdef")[: len(parents)], parents), np.repeat(topics, 10))


def test_topics_and_edges_are_judged_by_their_documents():
    shown = placing([None, 0, 0, None, None], [1, 2, 3, 4])
    renumbered = placing([None, None, 4, 4, None], [3, 2, 1, 0])
    flat = placing([None] * 4, [0, 1, 2, 3])
    assert np.array(support(shown, [shown, renumbered])).tolist() == [[1] * 5] * 2
    assert np.array(support(shown, [shown, flat])).tolist() == [[0.5, 1, 1, 1, 1], [0.5, 0.5, 0.5, 1, 1]]


def test_a_chain_is_not_its_own_witness():
    counts = np.random.default_rng(0).poisson(0.5, (200, 60))
    assert HLDA(sweeps=5, chains=2, random_state=0).fit(counts).forest_.support[1:].max() == 0


def test_random_subclasses_do_not_agree():
    rng = np.random.default_rng(0)
    tags = rng.integers(10, size=20_000)
    first, second = 4 * tags + rng.integers(4, size=(2, len(tags)))
    assert consensus.agreement(first, second, tags) < 0.01
    assert consensus.agreement(first, 39 - first, tags) == pytest.approx(1)


def test_a_word_that_chains_disagree_on_is_unsure():
    classes = np.repeat([0, 1], 20)
    samples = np.tile(classes, (4, 3, 1))
    samples[:2, :, 0] = 1  # each chain is sure of it
    halves = consensus.half_estimates(samples, lambda own: consensus.estimate(own, np.zeros(40), fixed_count=False))
    probabilities = consensus.word_probabilities(classes, samples, halves).toarray()
    assert 0.25 < probabilities[0, 0] < 0.75
    np.testing.assert_allclose(probabilities[1:].max(1), sureness(4))


@pytest.mark.parametrize("engine", [("itree-topics", "--sweeps=10"), ("nfntm", "--max-topics=12")])
def test_support_is_printed_and_stored(engine, tmp_path):
    command, length = engine
    printed = succeed(COMMANDS[command], "train", DEMO_DOCUMENTS, "-o", tmp_path, length, "--chains=3")
    topics = json.loads((tmp_path / "forest.json").read_text())["topics"]
    assert [topic["support"] > 0.9 for topic in topics if topic["weight"] > 0.15] == [True] * 4  # the demo's subjects
    assert printed.count("(support ") == len(TopicForest.load(tmp_path).support)
    assert '"edge_support"' in (tmp_path / "report.html").read_text()
    assert json.loads((tmp_path / "metrics.json").read_text())["warnings"] == []


def test_class_support_and_probabilities_are_written(tmp_path):
    assert "support" in succeed(COMMANDS["itree-sample"], DEMO_TREEBANK, "-o", tmp_path, "--sweeps=20")
    with (tmp_path / "classes.csv").open() as file:
        written = {row["class"]: float(row["support"]) for row in csv.DictReader(file)}
    model = InfiniteTree.load(tmp_path)
    assert written == {each.label: each.support for each in model.classes_}
    table = model.word_posteriors()
    np.testing.assert_allclose(table.groupby(["sentence", "word"])["probability"].sum(), 1)
    labels = np.array(model.labels_)[table.groupby(["sentence", "word"]).ngroup()]
    stated = list(map(float, read_treebank(tmp_path / "tagged.conllu").misc("ClassProb")))
    np.testing.assert_allclose(table["probability"][table["class"] == labels], stated, atol=6e-4)
    assert max(model.tag(DEMO_TREEBANK).probabilities) <= sureness(4) + 1e-9


def test_latin_subclasses_repeat_and_sure_words_recur(data):
    treebank = read_treebank(next((data / "treebanks/UD_Latin-Perseus").glob("*train*")))
    first, second = (InfiniteTree(split_tags="upos", chains=4, random_state=seed).fit(treebank) for seed in (0, 1))
    ours, theirs = (pandas.factorize(np.array(each.labels_))[0] for each in (first, second))
    verbs = np.array(treebank.upos) == "VERB"
    assert adjusted_rand_score(ours[verbs], theirs[verbs]) > 0.7
    sure = first.result_.own_probabilities >= 0.95
    assert sure.mean() > 0.3
    assert (renamed(theirs, ours, one_to_one=True) == ours)[sure].mean() >= 0.95


@pytest.mark.parametrize("kind", [NestedHDP, HLDA])
def test_draws_of_documents_and_their_words(kind, tmp_path):
    kind(sweeps=30, chains=2, random_state=0).fit(DEMO_DOCUMENTS, run=tmp_path)
    model = kind.load(tmp_path)
    posterior = model.posterior(3)
    assert posterior.to_arviz()["posterior"]["assignment"].shape == (2, 3, 120)
    np.testing.assert_array_equal(posterior.assignments, model.posterior(3).assignments)
    main = model.document_weights().idxmax(axis=1)
    together, alike = posterior.co_clustering(main.index).to_numpy(), main.to_numpy()[:, None] == main.to_numpy()
    assert together[alike].mean() > 3 * together[~alike].mean()
    words = model.posterior(2, of="words")
    assert words.to_pandas().shape == (4, len(words.items))
    assert (words.assignments[0, 0] != words.assignments[0, 1]).any()
    with pytest.raises(InputError, match="'nowhere' is no item"):
        posterior.co_clustering(["nowhere"])


def test_draws_of_word_classes():
    posterior = InfiniteTree(sweeps=20, chains=2, random_state=0).fit(DEMO_TREEBANK).posterior(2)
    chosen = posterior.items.query("form in ['he', 'she', '.']").drop_duplicates("form").sort_values("form")
    assert posterior.co_clustering(chosen).to_numpy().tolist() == [[1, 0, 0], [0, 1, 1], [0, 1, 1]]


def test_what_an_edit_made_has_no_support(tmp_path):
    model = NestedHDP(sweeps=20, chains=2, random_state=0).fit(DEMO_DOCUMENTS)
    first, second = model.topics().nlargest(2, "share").index
    model.edit(group={"Both": [first, second]}).save(tmp_path / "run")
    edited = NestedHDP.load(tmp_path / "run")
    table = edited.topics()
    assert table.query("name == 'Both'")["support"].isna().all()
    assert table["support"][first] > 0.9 and np.isnan(table["edge_support"][first])
    assert "nan" not in (drawn := str(edited.forest_)).split("(")[-1] and " 0%" not in drawn
    assert '"duplicates":[]' in (page := (tmp_path / "run/report.html").read_text().replace(" ", ""))
    assert page.count('"duplicates":[]') == len(table)
