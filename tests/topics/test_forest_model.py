"""What the one model must do, whichever engine fits it."""

import numpy as np
import pandas
import pytest
from scipy import sparse
from sklearn.metrics import adjusted_mutual_info_score as ami

from helpers import CASES, DEMO_DOCUMENTS
from itree._mixtures import posterior_shapes
from itree.topics.documents.weights import main_topics
from itree.topics.model.subjects import has_subjects
from itree_samplers import NestedHDP
from nfntm import NFNTM
from planted import (
    SKEWED_SHARES,
    clades,
    found_shares,
    plant_shares,
    plant_with_weights,
    recovered,
    trees,
    weight_error,
)

engines = pytest.mark.parametrize("kind", [NestedHDP, NFNTM])


def fitted(kind, documents, **options):
    return kind(**{"chains": 1, "random_state": 0} | options).fit(documents)


def leaves(model):
    return int((model.forest_.lineage().sum(0) == 1).sum())


def gold(data, name, rows=None):
    return pandas.read_csv(data / f"hierarchies/{name}.csv.gz", dtype=str, keep_default_na=False)[:rows]


@engines
@pytest.mark.parametrize("shape", [(8,), (3, 3), (3, 3, 3)])
def test_planted_forests_are_recovered_with_their_depth_and_edges(kind, shape):
    corpus, truth, theta = plant_with_weights(trees(*shape), 120 * np.prod(shape), 1000, 80, seed=0, paths=1)
    model = fitted(kind, corpus)
    # One chain may keep a needless parent among the deepest forest's 39 nodes, as another NumPy's does.
    assert min(clades(model.forest_, model.doc_topics_, truth, theta)) >= (0.97 if kind is NestedHDP else 0.9)
    assert np.median(np.array(model.forest_.levels())[model.doc_topics_.argmax(1)]) == len(shape)
    assert not model.doc_topics_[:, [parent for parent in model.forest_.parents if parent is not None]].any()
    if len(shape) == 2:  # each node has its own words; nFNTM may put two siblings under a needless parent
        topics, edges = recovered(model.forest_, truth)
        assert topics == 1 and edges >= (1 if kind is NestedHDP else 7 / 9)


@engines
def test_uneven_shares_are_recovered(kind):
    corpus, subjects = plant_shares(2000, 60, seed=0)
    np.testing.assert_allclose(found_shares(fitted(kind, corpus).doc_topics_, subjects), SKEWED_SHARES, 0.1, 0.004)


@engines
def test_mixed_documents_make_no_topics_and_new_ones_are_weighed_like_old(kind):
    corpus, truth, theta = plant_with_weights(trees(10), 2500, 1000, 60, seed=0)
    model = fitted(kind, corpus.counts[:2000])
    assert leaves(model) == 10
    for weights, rows in ((model.doc_topics_, theta[:2000]), (model.transform(corpus.counts[2000:]), theta[2000:])):
        assert weight_error(model.forest_, weights, truth, rows) < 0.12


@engines
def test_a_text_on_two_subjects_has_weight_in_both(kind):
    model = fitted(kind, CASES / "topics/two-subjects.csv")
    buses, rent = (model.doc_topics_[120:, model.find(word).index[0]] for word in ("bus", "rent"))
    assert leaves(model) == 3
    assert min(buses.mean(), rent.mean()) > 0.3
    assert model.doc_topics_[:120].max(1).mean() > 0.9


@engines
@pytest.mark.parametrize("name", ["noise-long.csv", "noise-short.csv"])
def test_random_words_give_one_topic_and_a_line_that_says_so(kind, name, caplog):
    assert len(fitted(kind, CASES / "runs" / name).forest_) == 1
    assert "show no subjects" in caplog.text


def test_random_counts_seldom_seem_to_have_subjects():
    rng = np.random.default_rng(0)
    corpora = (
        rng.multinomial(rng.integers(1, 2 * length, 200), rng.dirichlet(np.full(words, 0.3)))
        for length in (3, 10, 60)
        for words in (20, 100, 1000)
        for _ in range(3)
    )
    assert not any(has_subjects(sparse.csr_array(counts)) for counts in corpora)


@engines
def test_eight_documents_on_a_new_subject_get_a_topic(kind):
    model = fitted(kind, DEMO_DOCUMENTS).update(CASES / "topics/eight-new.csv")
    (new,) = model.metrics_["new_topics"]
    assert (model.document_weights()[new][120:] > 0.8).all()
    assert model.document_weights(DEMO_DOCUMENTS)[new].max() < 0.05


def test_a_few_new_documents_get_a_stick_among_thousands_of_old_ones(data):
    old = fitted(NFNTM, list(gold(data, "tasks")["text"]), epochs=2)
    model = old.update(music := DEMO_DOCUMENTS.with_name("new-documents.csv"))
    (new,) = model.metrics_["new_topics"]
    assert (model.paths(music)["topic"] == new).mean() > 0.9


@engines
def test_a_small_survey_has_subjects_and_the_options_act_on_it(kind, data):
    texts = list(gold(data, "causes")["text"])
    usual, few, many = (leaves(fitted(kind, texts, concentration=each)) for each in (20, 4, 80))
    assert usual >= 10 and few < 0.85 * usual < usual < many
    for wanted in (6, 50):
        assert leaves(fitted(kind, texts, leaves=wanted)) == pytest.approx(wanted, rel=0.35)
    assert set(fitted(kind, texts, depth=1).forest_.parents) == {None}
    assert max(fitted(kind, texts, depth=2, concentration=80).forest_.levels()) == 2


@engines
def test_the_headline_holds_on_a_gold_corpus(kind, data):
    table = gold(data, "intents")
    model = fitted(kind, list(table["text"]))
    forest, main = model.forest_, main_topics(model.forest_, model.doc_topics_)[0]
    levels = np.array(forest.levels())
    cuts = [(forest.lineage() * np.where(levels <= level, levels, 0)).argmax(1)[main] for level in (1, 2)]
    assert ami(table["fine"], main) > 0.79
    assert max(ami(table["coarse"], cut) for cut in cuts) > 0.57
    assert np.unique([str(parent) for parent in forest.parents], return_counts=True)[1].max() <= 20
    assert levels.max() >= 3


def test_chains_forget_their_start(data):
    texts = list(gold(data, "messages", 3000)["text"])
    first, second = (fitted(NestedHDP, texts, initial_topics=each, random_state=each) for each in (1, 400))
    assert leaves(first) == pytest.approx(leaves(second), rel=0.15)
    assert ami(first.doc_topics_.argmax(1), second.doc_topics_.argmax(1)) > 0.85


@engines
def test_copies_of_five_texts_are_five_topics(kind):
    texts = [" ".join(f"w{text}x{word}" for word in range(12)) for text in range(5)]
    assert len(kind(random_state=0).fit(texts * 30).forest_) == 5


def test_a_documents_shapes_are_exact_for_one_word_and_near_for_more():
    rng = np.random.default_rng(0)
    phi, prior = rng.dirichlet(np.ones(6), 3).T.astype(np.float32).copy(), np.array([0.5, 1.0, 2.0])
    counts = np.array([[0, 1, 0, 0, 0, 0], [3, 0, 2, 0, 1, 4]])
    shapes = posterior_shapes(sparse.csr_array(counts), phi, np.tile(prior, (2, 1)))
    np.testing.assert_allclose(shapes[0], prior + prior * phi[1] / (prior @ phi[1]), rtol=1e-5)
    theta = rng.dirichlet(prior, 200_000)
    exact = np.average(theta, axis=0, weights=((theta @ phi.T) ** counts[1]).prod(1))
    np.testing.assert_allclose(shapes[1] / shapes[1].sum(), exact, atol=0.02)
