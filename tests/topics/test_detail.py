"""Splits, and forests of fewer levels or leaves."""

import numpy as np
import pytest
from pandas.testing import assert_frame_equal
from sklearn.metrics import adjusted_rand_score

from helpers import COMMANDS, DEMO_DOCUMENTS, ROOT, refusal, save, succeed
from itree import InputError
from itree_samplers import NestedHDP
from nfntm import NFNTM
from planted import plant_with_weights, trees

CORPUS = plant_with_weights(trees(3, 3), 900, 600, 60, seed=0, paths=1)[0]


@pytest.fixture(scope="module", params=[NFNTM, NestedHDP])
def model(request):
    return request.param(chains=1, random_state=0).fit(CORPUS)


def test_levels_joins_topics_to_their_ancestors(model):
    flat, roots = model.edit(levels=1), model.document_weights(level=1)
    assert flat.forest_.ids == list(roots) == [0, 4, 8]
    np.testing.assert_allclose(flat.transform(CORPUS), roots, atol=1e-5)
    before = model.forest_.subtree_words()[[0, 4, 8]]
    np.testing.assert_allclose(flat.forest_.subtree_words(), before, atol=1e-6)


@pytest.mark.parametrize("leaves", [1, 3, 5, 9, 20])
def test_leaves_joins_siblings_first(model, leaves):
    fewer = model.edit(leaves=leaves)
    assert (fewer.forest_.lineage().sum(0) == 1).sum() == min(leaves, 9)
    if leaves >= 3:
        np.testing.assert_allclose(fewer.document_weights(level=1), model.document_weights(level=1), atol=1e-5)


def test_named_topics_are_joined_later(model):
    named = model.edit(name={1: "A", 2: "B", 7: "C"})
    assert sorted(filter(None, named.edit(leaves=6).forest_.names)) == ["A", "B", "C"]
    assert not any(named.edit(leaves=3).forest_.names)  # each would stand for a third of its topic


@pytest.mark.parametrize("count", [3, "auto"])
def test_a_split_finds_the_topics_own_subjects_and_changes_no_other(model, count, tmp_path):
    flat = model.edit(levels=1)
    flat.edit(split={4: count}).save(tmp_path)
    split = type(model).load(tmp_path)
    assert split.forest_.ids == [0, 4, 12, 13, 14, 8]
    assert_frame_equal(split.topics().loc[[0, 8]], flat.topics().loc[[0, 8]])
    np.testing.assert_allclose(split.document_weights(level=1), flat.document_weights(), atol=1e-5)
    np.testing.assert_allclose(split.transform(CORPUS), split.doc_topics_, atol=1e-5)
    own = flat.document_weights()[4] > 0.5
    found, planted = (each.document_weights()[own].idxmax(axis=1) for each in (split, model))
    assert adjusted_rand_score(found, planted) > 0.9
    for child, leaf in planted.groupby(found).agg(lambda topics: topics.mode()[0]).items():
        ours, theirs = split.topics()["summary"][child].split(), model.topics()["summary"][leaf].split()
        assert len(set(ours) & set(theirs)) >= 5


def test_splits_and_merges_compose(model):
    edited = model.edit(split={1: 2}).edit(merge=[[12, 2]], split={12: 2, 4: 2})
    assert edited.topics()["parent"][[14, 15, 16, 17]].tolist() == [12, 12, 4, 4]
    np.testing.assert_allclose(edited.transform(CORPUS), edited.doc_topics_, atol=1e-5)
    if isinstance(model, NFNTM):
        np.testing.assert_allclose(
            edited.sample_weights(CORPUS, 20).mean((0, 1)), edited.doc_topics_.mean(0), atol=0.01
        )


def test_a_topic_with_one_subject_is_not_split_unasked(model, caplog):
    assert model.edit(split={1: "auto"}).forest_.ids == model.forest_.ids
    assert "show no subjects" in caplog.text
    with pytest.raises(InputError, match="named children"):
        model.edit(name={1: "Mine"}).edit(split={0: 2})


@pytest.mark.parametrize("embeddings", ["english", np.random.default_rng(0).random((120, 5))], ids=["english", "array"])
def test_a_split_of_a_stored_run_uses_its_embeddings(embeddings, tmp_path):
    NFNTM(document_embeddings=embeddings, random_state=0).fit(DEMO_DOCUMENTS).edit(leaves=2).save(tmp_path / "run")
    model = NFNTM.load(tmp_path / "run")
    split = model.edit(split={model.forest_.ids[0]: 2})
    again = split.transform(DEMO_DOCUMENTS, document_embeddings=None if isinstance(embeddings, str) else embeddings)
    np.testing.assert_allclose(again, split.doc_topics_, atol=1e-4)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("split = { 0 = 1 }", "from 2 to 100"),
        ("split = [0]", "as in split ="),
        ("leaves = 0", "at least 1"),
        ("levels = 'two'", "whole number"),
        ("split = { 0 = 2 }", "the documents' words"),
    ],
)
def test_bad_edits_are_refused(text, message, tmp_path):
    run = ROOT / "tests/stored_runs/format-2/nested-hdp"
    assert message in refusal(COMMANDS["itree"], "edit", run, save(tmp_path, "e.toml", text), "-o", tmp_path / "new")


def test_an_earlier_format_can_be_made_coarser(tmp_path):
    run = ROOT / "tests/stored_runs/format-2/nested-hdp"
    succeed(COMMANDS["itree"], "edit", run, save(tmp_path, "e.toml", "leaves = 2"), "-o", tmp_path / "new")
    assert (NestedHDP.load(tmp_path / "new").forest_.lineage().sum(0) == 1).sum() == 2


def test_an_update_puts_a_new_leaf_under_its_siblings_parent(model):
    is_new = model.document_weights()[1].to_numpy() > 0.3
    old = type(model)(chains=1, random_state=0).fit(CORPUS.counts[~is_new])
    updated = old.update(CORPUS.counts[is_new])
    (new,), table = updated.metrics_["new_topics"], updated.topics()
    assert table["parent"].value_counts().tolist() == [3, 3, 3]
    assert (updated.paths(CORPUS.counts[is_new])["topic"] == new).mean() > 0.9
