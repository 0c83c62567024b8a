"""One labelling from all chains' late samples, and how sure it is."""

from collections.abc import Callable, Sequence
from itertools import combinations, islice

import numpy as np
import pandas
from scipy import sparse
from scipy.stats import entropy

from itree.metrics.partitions import central_partition
from itree.metrics.recurrence import as_groups, renamed, support, sureness

_DRAWS_A_CHAIN, _DEALS = 4, 4


def align(samples: np.ndarray) -> np.ndarray:
    """One chain's samples in the numbering of its last. Births and deaths renumber classes."""
    return np.array([renamed(sample, samples[-1], one_to_one=False) for sample in samples])


def spaced_draws(samples: np.ndarray) -> np.ndarray:
    """A few of each chain's, far apart, as neighbours tell much the same."""
    kept = np.unique(np.linspace(samples.shape[1] - 1, 0, _DRAWS_A_CHAIN).astype(int))
    return samples[:, kept].reshape(-1, samples.shape[2])


def estimate(samples: np.ndarray, tags: np.ndarray, *, fixed_count: bool) -> np.ndarray:
    """Each word's class, from 0, from (chains, samples, words). No class holds words of two `tags`."""
    draws, classes, used = spaced_draws(samples), np.zeros(len(tags), np.int64), 0
    for tag in np.unique(tags):
        classes[tags == tag] = used + central_partition(draws[:, tags == tag], merge=not fixed_count)
        used = classes.max() + 1
    return classes


def half_estimates(samples: np.ndarray, estimated: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """(deals, 2, words): the chains are dealt into two halves in several ways, and each half makes its own estimate."""
    chains, rng = len(samples), np.random.default_rng(0)
    if chains <= 4:  # there are at most three ways
        halves = list(islice(combinations(range(chains), chains // 2), chains - 1 + chains % 2))
    else:
        halves = [tuple(rng.permutation(chains)[: chains // 2]) for _ in range(_DEALS)]
    sides = (np.isin(np.arange(chains), half) for half in halves)
    found = np.array([[estimated(samples[own]) for own in (s, ~s)] for s in sides])
    return found.astype(np.min_scalar_type(found.max()))


def word_probabilities(classes: np.ndarray, samples: np.ndarray, halves: np.ndarray | None) -> sparse.csr_array:
    """For each word, the chance of each of `classes` under a new seed. The rest of a row is that of a class they lack.

    The draws and the halves' estimates have equal votes. Draws show which words wander between classes, and the
    estimates which classes are divided or joined.
    """

    def shares(labellings: Sequence[np.ndarray]) -> sparse.csr_array:
        votes = sum(as_groups(each + 1, classes.max() + 2) for each in labellings)
        return sparse.csr_array(votes)[:, 1:] / len(labellings)

    drawn = shares([renamed(draw, classes, one_to_one=False) for draw in spaced_draws(samples)])
    if halves is None:
        return drawn
    estimated = shares([renamed(half, classes, one_to_one=True) for pair in halves for half in pair])
    return sureness(len(samples)) * (drawn + estimated) / 2


def class_support(classes: np.ndarray, words: np.ndarray, halves: np.ndarray, chains: int) -> np.ndarray:
    """A class must recur by its tokens, and also where a word that has n of them counts √n times.

    Or one common word would vouch for a hundred rare ones.
    """
    uses = pandas.Series(classes).groupby([classes, words])
    damped = np.flatnonzero(uses.cumcount() ** 2 < uses.transform("size"))
    pairs = [[[as_groups(half[rows]) for half in pair] for pair in halves] for rows in (slice(None), damped)]
    return np.minimum(
        support(as_groups(classes), pairs[0], chains), support(as_groups(classes[damped]), pairs[1], chains)
    )


def agreement(first: np.ndarray, second: np.ndarray, tags: np.ndarray) -> float:
    """The V-measure of two labellings within `tags`, which they share and so get no credit for."""

    def given_tags(*columns: np.ndarray) -> float:
        cells = np.ravel_multi_index((tags, *columns), [1 + int(column.max()) for column in (tags, *columns)])
        return float(entropy(np.unique(cells, return_counts=True)[1]) - entropy(np.bincount(tags)))

    apart = given_tags(first) + given_tags(second)
    return 2 * (1 - given_tags(first, second) / apart) if apart > 1e-12 else 1.0
