"""The models and tiny treebanks that the exactness tests share."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from itree_samplers.tree.events import build_events, event_keys
from itree_samplers.tree.settings import Settings
from itree_samplers.tree.state import Counts

KINDS = ("independent", "simultaneous", "markov", "sequence")
every_model = pytest.mark.parametrize(
    ("kind", "classes", "split"),
    [
        pytest.param(kind, classes, split, id=f"{kind}-{'finite' if classes else 'infinite'}{'-split' * split}")
        for kind, classes, split in product(KINDS, (2, None), (False, True))
    ],
)

# Far apart, so that one used for another shows.
FIXED = {"alpha": 0.8, "gamma": 6.0, "zeta": 0.15}

# A head with three children on one side, one of which has a child: events here share contexts.
TINY = [[(0, 0, 3), (0, 0, 3), (1, 0, 0), (1, 1, 3)], [(0, 1, 0)]]
CROWDED = [[(0, 0, 5), (0, 0, 5), (1, 0, 4), (0, 0, 5), (1, 1, 0)]]


def model(kind, classes, split, **values):
    children = "markov" if kind == "sequence" else kind
    settings = Settings(children=children, sequence=kind == "sequence", classes=classes, rho=0.4)
    # With concentrations near 1, a dozen words already share tables.
    return replace(settings, concentration_prior=(2.0, 1.0), split_tags="xpos" if split else None, **values)


def untagged(treebank):
    return [[(word, 0, head) for word, _, head in sentence] for sentence in treebank]


def as_events(treebank, kind, vocabulary_size):
    words, tags, heads = np.array([row for sentence in treebank for row in sentence]).T
    lengths = np.array([len(sentence) for sentence in treebank])
    return build_events(words, tags, None if kind == "sequence" else heads, lengths, vocabulary_size, tags.max() + 1)


def random_treebank(rng, sentences, vocabulary_size, tags):
    """Bushy trees, often non-projective or with several roots."""
    treebank = []
    for length in rng.integers(1, 10, sentences):
        order = rng.permutation(length) + 1
        heads = {word: rng.choice([0, *order[: min(i, 3)], *order[:i]]) for i, word in enumerate(order)}
        rows = [(rng.integers(vocabulary_size), rng.integers(tags), heads[i + 1]) for i in range(length)]
        treebank.append([tuple(map(int, row)) for row in rows])
    return treebank


def seating_by_name(table, node, sentences):
    """The package's seating in the oracle's terms."""
    names = [(int(word), side) for word in np.argsort(node) for side in ("left", "right")]
    names += [(("root", number), "right") for number in range(sentences)]
    return dict(zip(names, table.tolist(), strict=False))


def counted(events, state, settings):
    """What a kernel would leave, with no class moved. Each table of lists is served once."""
    first = np.unique(state.table, return_index=True)[1]
    served = np.flatnonzero(np.isin(events.list_of, first) | (len(first) == 0))
    keys = event_keys(events, state.z, served, settings.kind.sees_previous)
    _, at, cells = np.unique(keys.cell, return_index=True, return_counts=True)
    return Counts(cells, keys.outcome[at].astype(int), np.unique(keys.context, return_counts=True)[1])
