"""The nested HDP's burn-in. None of it is a valid move of the chain: it only chooses where the exact sweeps start.

Tokens change node one at a time, which neither removes a large topic nor moves one to another parent. So the chain
starts flat with too many topics, merges some, is linked into a forest, and merges and reorders that.
"""

import numpy as np
from scipy import sparse

from itree.linking import LEAST_CORRELATION, find_subjects, vote_correlation
from itree_samplers.hdp import log_rising
from itree_samplers.topics.nested import (
    State,
    document_visits,
    redraw_sticks,
    with_parents,
    without_empty_nodes,
    word_counts,
)
from itree_samplers.topics.settings import Settings
from itree_samplers.topics.tokens import Tokens, log_words

MOST_TOPICS, TOKENS_A_TOPIC = 150, 200
CLOSE_QUANTILE = 0.75  # within a subject, topics are grouped by the correlations above this quantile
CHOICE_WEIGHT = 0.6  # at 1, siblings merge for the words that they share
RISING_SHARE = 0.4  # of the tokens at a node, that start at its new parent


def flat_start(tokens: Tokens, settings: Settings, rng: np.random.Generator) -> State:
    topics = min(MOST_TOPICS, len(tokens.word) // TOKENS_A_TOPIC + 2)
    z = rng.integers(1, topics + 1, len(tokens.word))
    return without_empty_nodes(
        with_parents(z, np.zeros(topics + 1, int), 1, settings.alpha or 1.0, settings.gamma or 1.0)
    )


def merge_topics(tokens: Tokens, state: State, settings: Settings, rng: np.random.Generator) -> State:
    """Join each topic to its most similar sibling or parent, if that makes the words more probable.

    In a flat state the documents' choice of topics counts too, which stands in for the words that parents will take.
    """
    words, parent = word_counts(tokens, state), state.nodes.parent
    document, node, stopped, _ = document_visits(tokens, state)
    documents = sparse.csc_array((stopped, (document, node)), shape=(len(tokens.start) - 1, len(parent)))

    def score(topics: list[int]) -> float:
        choice = (
            log_rising(state.alpha * state.nodes.beta[topics].sum(), documents[:, topics].sum(1))
            if state.depth == 1
            else 0
        )
        return log_words(words[:, topics].sum(1, keepdims=True), settings.eta) + CHOICE_WEIGHT * choice

    direction, target = np.sqrt(words / words.sum(0).clip(min=1)), np.arange(len(parent))
    related = ((parent[:, None] == parent) | (parent[:, None] == target)) & (target[:, None] != target)
    related[0] = related[:, 0] = False
    nearest = (direction.T @ direction * related).argmax(1)
    pairs = sorted({(min(i, j), max(i, j)) for i, j in enumerate(nearest) if related[i, j]})
    gains, moved = [score([i, j]) - score([i]) - score([j]) for i, j in pairs], set[int]()
    for gain, (i, j) in sorted(zip(gains, pairs, strict=True), reverse=True):
        if gain > 0 and moved.isdisjoint((i, j)):
            target[j] = i
            moved |= {i, j}
    return _restart(
        tokens, with_parents(target[state.z], target[parent], state.depth, state.alpha, state.gamma), settings, rng
    )


def raise_general_topics(tokens: Tokens, state: State, settings: Settings, rng: np.random.Generator) -> State:
    """A parent trades places with a child whose words are more like the corpus's."""
    words, parent = word_counts(tokens, state) + settings.eta, state.nodes.parent
    likeness, holder = words.sum(1) @ words / np.linalg.norm(words, axis=0), np.arange(len(parent))
    for child in range(len(parent) - 1, 0, -1):
        if parent[child] and likeness[holder[child]] > likeness[holder[parent[child]]]:
            holder[[child, parent[child]]] = holder[[parent[child], child]]
    return _restart(
        tokens, with_parents(holder.argsort()[state.z], parent, state.depth, state.alpha, state.gamma), settings, rng
    )


def _restart(tokens: Tokens, state: State, settings: Settings, rng: np.random.Generator) -> State:
    return redraw_sticks(tokens, without_empty_nodes(state), settings, rng)


def link_topics(tokens: Tokens, state: State, settings: Settings, rng: np.random.Generator) -> State:
    """A forest with the flat state's topics as leaves, and a new topic above each group of them."""
    shape = (len(tokens.start) - 1, tokens.vocabulary_size)
    counts = sparse.csr_array((np.ones(len(tokens.word), np.float32), tokens.word, tokens.start), shape)
    correlation = vote_correlation(counts, word_counts(tokens, state)[:, 1:], rng)
    parent, node = [0], np.zeros(1 + len(correlation), int)

    def hang(topics: np.ndarray, above: int, level: int) -> None:
        within = correlation[np.ix_(topics, topics)]
        least = np.quantile(within[np.triu_indices(len(topics), 1)], CLOSE_QUANTILE) if above else LEAST_CORRELATION
        for group in find_subjects(within, least, rng) if level < settings.depth else np.arange(len(topics))[:, None]:
            parent.append(above)
            node[1 + topics[group]] = len(parent) - 1
            if len(group) > 1:
                hang(topics[group], len(parent) - 1, level + 1)

    hang(np.arange(len(correlation)), 0, 1)
    z, parents = node[state.z], np.array(parent)
    rising = np.ones(len(z), bool)
    for _ in range(settings.depth):
        rising &= rng.random(len(z)) < RISING_SHARE
        z[rising] = parents[z[rising]]
    state = with_parents(z, parents, settings.depth, state.alpha, settings.gamma or 1.0)
    return _restart(tokens, state, settings, rng)
