"""One pass over documents, on any number of threads or machines.

Each word and each document has its own random stream, and all that is added up across them is whole numbers or is
added in a fixed order. So the result does not depend on how the work is divided.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from itree_samplers.kernels.nested_tokens import redraw_documents
from itree_samplers.kernels.nested_words import draw_gammas, sum_below
from itree_samplers.topics.nested.nodes import NODE, Nodes, Priors
from itree_samplers.topics.nested.strips import strips
from itree_samplers.topics.nested.terms import NODE_TERMS, SHORT, Tally, Topics
from itree_samplers.topics.tokens import Tokens

_WORD_BLOCKS = 16
_LEAST_TOKENS = 10_000  # that are worth a thread


class Plan(NamedTuple):
    """All that a pass needs besides its documents."""

    nodes: Nodes  # with siblings next to each other
    priors: Priors
    movable: np.ndarray  # the nodes that tokens may leave and enter
    number: np.ndarray  # of each node that tokens have now
    words: np.ndarray  # the counts by word and by that node
    seeds: tuple[int, int]


@contextmanager
def _threads(count: int) -> Iterator[Callable[[Callable[..., Any], Sequence[Any]], list[Any]]]:
    """Yields a `map` in which this thread takes a part too."""
    with ThreadPoolExecutor(max(count - 1, 1)) as pool:

        def spread(function: Callable[..., Any], items: Sequence[Any]) -> list[Any]:
            def work(part: int) -> list[Any]:
                return [
                    function(*item) for item in items[part * len(items) // count : (part + 1) * len(items) // count]
                ]

            others = pool.map(work, range(1, count))
            return work(0) + [result for part in others for result in part]

        yield spread


def _blank_topics(nodes: Nodes, priors: Priors, words: int) -> Topics:
    terms, children = (
        np.zeros(len(nodes.parent), NODE_TERMS),
        np.bincount(nodes.parent[1:], minlength=len(nodes.parent)),
    )
    terms["parent"], terms["last"] = nodes.parent, (1 + children.cumsum()) * (children > 0)
    terms["first"], terms["mass"] = terms["last"] - children, priors.alpha * nodes.beta
    terms["stopping"], terms["going"] = priors.kappa * nodes.stop, priors.kappa * (1 - nodes.stop)
    gammas, below = np.empty((2, words, len(terms)), np.float32)
    return Topics(terms, gammas, below, priors.alpha, priors.kappa, int(nodes.level.max()))


def draw_topics(plan: Plan, spread: Callable[..., list[Any]]) -> Topics:
    """φ_k ~ Dirichlet(η + n_k)."""
    topics = _blank_topics(plan.nodes, plan.priors, len(plan.words))
    blocks, prior = (
        list(pairwise(np.arange(_WORD_BLOCKS + 1) * len(plan.words) // _WORD_BLOCKS)),
        strips(plan.priors.eta),
    )
    totals = spread(
        lambda low, high: draw_gammas(topics.gammas, plan.words, plan.number, low, high, prior, plan.seeds[0]),
        blocks,
    )
    topics.nodes["scale"] = plan.movable / np.sum(totals, 0)
    spread(lambda *block: sum_below(topics, *block), blocks)
    return topics


def redraw(tokens: Tokens, z: np.ndarray, plan: Plan, threads: int) -> tuple[np.ndarray, Tally]:
    """The tokens' new nodes, and their counts."""
    z, threads = z.copy(), min(threads, 1 + len(z) // _LEAST_TOKENS)
    with _threads(threads) as spread:
        topics = draw_topics(plan, spread)
        parts = list(pairwise(tokens.divide(threads)))
        tallies = spread(lambda low, high: _tally(tokens, z, plan.number, low, high, topics, plan.seeds[1]), parts)
    return z, add_tallies(tallies)


def count(tokens: Tokens, z: np.ndarray, nodes: Nodes, priors: Priors) -> Tally:
    """By a pass in which no token may move."""
    topics, number = _blank_topics(nodes, priors, 0), np.arange(len(nodes.parent), dtype=NODE)
    return _tally(tokens, z, number, 0, len(tokens.start) - 1, topics, 0)


def _tally(tokens: Tokens, z: np.ndarray, number: np.ndarray, low: int, high: int, topics: Topics, seed: int) -> Tally:
    nodes, most = len(topics.nodes), 2 * (topics.depth + 1) * (tokens.start[high] - tokens.start[low]) // SHORT
    words, short = np.zeros((tokens.vocabulary_size, nodes), np.int32), np.zeros((3 * nodes, SHORT), np.int32)
    tally = Tally(words, short, np.empty((most, 2), np.int64))
    return tally._replace(long=tally.long[: redraw_documents(tokens, z, number, low, high, topics, seed, tally)])


def add_tallies(tallies: Sequence[Tally]) -> Tally:
    """The first is added to in place."""
    words, short, _ = tallies[0]
    for other in tallies[1:]:
        words += other.words
        short += other.short
    return Tally(words, short, np.concatenate([tally.long for tally in tallies]))
