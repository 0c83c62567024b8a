"""Tokens that emit their frames: the same tests of exactness, and subclasses that select."""

import numpy as np
import pandas
import pytest
from sklearn.metrics import adjusted_mutual_info_score
from test_tree_conditionals import VOCABULARY, check_conditional, scattered_state
from test_tree_draws import statistics, with_words
from test_tree_split_merge import step

import tree_oracle as oracle
from itree import read_treebank
from itree_samplers import InfiniteTree
from itree_samplers.checks import SIGMAS, worst_deviation, worst_drift
from itree_samplers.metropolis import Acceptance
from itree_samplers.tree import sampler
from itree_samplers.tree.emissions.frames import with_frames
from itree_samplers.tree.franchise import Franchise
from itree_samplers.tree.joint import log_joint
from itree_samplers.tree.simulate import simulate, simulate_words
from tree_cases import CROWDED, FIXED, TINY, as_events, model, random_treebank, seating_by_name

KIND = "simultaneous"


@pytest.mark.parametrize(("kind", "classes"), [(KIND, 2), (KIND, None), ("independent", None)])
def test_conditional_and_trace_match_the_joint(kind, classes):
    """Simultaneous children burn in as independent ones."""
    settings, rng = model(kind, classes, True, **FIXED), np.random.default_rng(1)
    treebank = random_treebank(rng, 3, VOCABULARY, 2) + CROWDED
    events, node = as_events(treebank, kind, VOCABULARY)
    frames, state = rng.integers(3, size=len(node)).tolist(), scattered_state(events, settings, rng)
    for target in range(len(node)):
        check_conditional(treebank, kind, settings, state, target, max(0, target - 4), rng, frames)
    state, sweep = sampler.step(events := with_frames(events, node, frames, 2), state, settings, rng)
    z, tables = state.z[node].tolist(), seating_by_name(state.table, node, len(treebank))
    expected = oracle.log_trees(treebank, z, kind, state.beta, state.alpha, state.zeta, tables)
    expected += oracle.log_words(treebank, z, settings.rho, VOCABULARY) + oracle.log_frames(frames, z, 2)
    assert log_joint(events, state, settings, sweep.counts) == pytest.approx(expected)


@pytest.mark.parametrize("gibbs", [False, True], ids=["split-merge", "with-gibbs"])
def test_draws_match_enumeration(gibbs):
    settings, rng, frames, draws = model(KIND, None, True, **FIXED), np.random.default_rng(0), [0, 1, 1, 0, 0], []
    events, node = as_events(TINY, KIND, 2)
    events, state = with_frames(events, node, frames, 2), sampler.init(events, settings, rng)
    for _ in range(1500):
        state, _ = step(events, state, settings, rng, gibbs=gibbs, acceptance=Acceptance(), proposals=3 - 2 * gibbs)
        draws.append(oracle.partition(state.z[node]))

    def emissions(z):
        return oracle.log_words(TINY, z, settings.rho, 2) + oracle.log_frames(frames, z, 2)

    assert worst_deviation(draws[50:], oracle.posterior(TINY, KIND, emissions, *FIXED.values(), None)) < SIGMAS


def test_geweke():
    """With one copy, as two would have to be drawn until they agree."""
    settings, rng, before, after = model(KIND, None, True), np.random.default_rng(0), [], []

    def measured(events, state, tables):
        return [*statistics(events, state, tables), len(set(zip(state.z[:-1], events.frame, strict=True)))]

    for _ in range(500):
        events, state, tables = simulate(settings, 1, 3, 2, 12, rng)
        for round_ in range(2):
            events, state = with_words(events, state, simulate_words(state.z[:-1], 3, settings.rho, rng))
            urns = Franchise(0.5, rng)
            frames = np.array([urns.serve(k, lambda: rng.integers(2)) for k in state.z[:-1]], np.uint32)
            events = events._replace(frame=frames, frame_prior=np.full(2, 0.25), frame_copies=1)
            if round_ == 0:
                before.append(measured(events, state, tables))
            for _ in range(2):
                state, sweep = sampler.step(events, state, settings, rng)
        after.append(measured(events, state, sweep.tables))
    assert worst_drift(before, after) < SIGMAS


def planted(path, rng):
    """Verbs differ only in the relation of their noun, whose name means nothing. Any of them may have an adverb."""
    sentences, kinds = [], rng.integers(2, size=300)
    for kind in kinds:
        rows = [
            (f"v{kind}{rng.integers(12)}", "V", 0, "root"),
            (f"n{rng.integers(9)}", "N", 1, ("left", "right")[kind]),
        ]
        rows += [("often", "A", 1, "free")] * rng.integers(2)
        sentences.append("\n".join("\t".join(map(str, row)) for row in rows))
    path.write_text("\n\n".join(sentences))
    return read_treebank(path), kinds


def test_subclasses_follow_the_relations_that_lemmas_select(tmp_path):
    treebank, kinds = planted(tmp_path / "train.dp", rng := np.random.default_rng(0))
    fitted = InfiniteTree(split_tags="xpos", children=KIND, sweeps=150, chains=2, workers=1, random_state=0)
    fitted.fit(treebank, run=tmp_path / "run")
    frames = pandas.read_csv(tmp_path / "run/frames.csv")
    pandas.testing.assert_frame_equal(frames, InfiniteTree.load(tmp_path / "run").frames(), check_dtype=False)
    assert set(frames["frame"]) == {"left", "right"}
    assert frames["count"].sum() == len(kinds)
    assert frames.groupby("class")["count"].max().sum() > 0.98 * len(kinds)
    assert set(fitted.lemma_classes().query("lemma == 'v10'")["frames"]) == {"right"}

    # An unseen verb is told by its frame alone.
    new, kinds = planted(tmp_path / "new.dp", rng)
    new.words = ["unseen" if word[0] == "v" else word for word in new.words]
    verbs = [label for label in fitted.predict(new) if label[0] == "V"]
    assert adjusted_mutual_info_score(verbs, kinds) > 0.5
