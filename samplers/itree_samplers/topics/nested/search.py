"""The nested HDP's burn-in. None of it is a valid move of the chain: it only chooses where the exact sweeps start.

On a real corpus the exact moves seldom change a large topic, and would take very long to build a forest. So the chain
starts flat, is split into too many topics, merges some, is linked into a forest, and merges and reorders that.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import sparse
from sklearn.cluster import MiniBatchKMeans

from itree.topics.linking import nested_subjects, vote_correlation
from itree_samplers.hdp import log_rising
from itree_samplers.topics.nested.moves import deal_tokens
from itree_samplers.topics.nested.sampler import (
    State,
    redraw_sticks,
    usage,
    with_parents,
    without_empty_nodes,
    word_counts,
)
from itree_samplers.topics.settings import Settings
from itree_samplers.topics.tokens import Tokens, log_words

_FIRST_ALPHA = 1.0


def _too_many(tokens: Tokens, settings: Settings) -> int:
    return min(settings.search_topics, len(tokens.word) // settings.tokens_a_topic + 2)


def _room(tokens: Tokens, state: State, settings: Settings) -> int:
    """For more topics. Those that are dying take none."""
    return _too_many(tokens, settings) - int((np.bincount(state.z) >= settings.tokens_a_topic // 2).sum())


def searched_model(settings: Settings, done: int, length: int) -> Settings:
    """α stays at its start while topics form. Resampled, it falls at once, and documents stick to wrong topics."""
    return replace(settings, alpha=settings.alpha or _FIRST_ALPHA) if done < length - length // 3 else settings


def flat_start(
    tokens: Tokens, settings: Settings, rng: np.random.Generator, embeddings: np.ndarray | None = None
) -> State:
    topics = settings.initial_topics or _too_many(tokens, settings)
    z = rng.integers(1, topics + 1, len(tokens.word))
    if embeddings is not None and topics <= len(embeddings):
        clusters = MiniBatchKMeans(topics, batch_size=4096, random_state=int(rng.integers(2**31))).fit_predict(
            embeddings
        )
        z = np.repeat(clusters + 1, np.diff(tokens.start))
    return without_empty_nodes(
        with_parents(z, np.zeros(topics + 1, int), 1, settings.alpha or _FIRST_ALPHA, settings.gamma or 1.0)
    )


def search_steps(settings: Settings, done: int, length: int) -> list[Callable[..., State]]:
    """What comes before the sweep that follows `done` others, in a burn-in of `length` sweeps. After it, nothing."""
    left, steps = length - done, list[Callable[..., State]]()
    if done < length // 6 and (done + 1) % max(length // settings.merge_rounds // 2, 1) == 0:
        steps += [split_topics, shed_topics]
    if 0 <= left < 0.75 * length and left % max(length // settings.merge_rounds, 1) == 0:
        steps += [merge_topics, raise_general_topics]
    return steps + [link_topics] * (left == length // 3 and settings.depth > 1)


def split_topics(tokens: Tokens, state: State, settings: Settings, rng: np.random.Generator) -> State:
    """Split the largest topics, each once, until there are too many. Merging then keeps those that pay."""
    sizes, z = np.bincount(state.z), state.z.copy()
    largest = np.argsort(-sizes[1:], kind="stable")[: max(_room(tokens, state, settings), 0)] + 1
    for new, k in enumerate(largest, len(sizes)):
        members = np.flatnonzero(state.z == k)
        z[members[deal_tokens(tokens, members, settings.eta, state.alpha * state.nodes.beta[k], rng).draw()]] = new
    parent = np.zeros(len(sizes) + len(largest), int)
    return _restart(tokens, with_parents(z, parent, 1, state.alpha, state.gamma), settings, rng)


def shed_topics(tokens: Tokens, state: State, settings: Settings, rng: np.random.Generator) -> State:
    """Merge a start that is larger still, before its topics set. Merges that pay would stop well short."""
    excess = -_room(tokens, state, settings)
    return merge_topics(tokens, state, settings, rng, forced=excess) if excess > 0 else state


def merge_topics(tokens: Tokens, state: State, settings: Settings, rng: np.random.Generator, forced: int = 0) -> State:
    """Join each topic to its most similar sibling or parent, if that makes the words more probable; or else join the
    `forced` best such pairs.

    In a flat state the documents' choice of topics counts too, which stands in for the words that parents will take.
    """
    words, parent = word_counts(tokens, state), state.nodes.parent
    shape = len(tokens.start) - 1, len(parent)
    documents = sparse.csr_array((np.ones(len(state.z), np.int32), state.z, tokens.start), shape).tocsc()
    documents.sum_duplicates()

    def score(topics: list[int]) -> float:
        choice = (
            log_rising(state.alpha * state.nodes.beta[topics].sum(), documents[:, topics].sum(1))
            if state.depth == 1
            else 0
        )
        return log_words(words[:, topics].sum(1, keepdims=True), settings.eta) + settings.choice_weight * choice

    direction, target = np.sqrt(words / words.sum(0).clip(min=1)), np.arange(len(parent))
    related = ((parent[:, None] == parent) | (parent[:, None] == target)) & (target[:, None] != target)
    related[0] = related[:, 0] = False
    nearest = (direction.T @ direction * related).argmax(1)
    pairs = sorted({(min(i, j), max(i, j)) for i, j in enumerate(nearest) if related[i, j]})
    gains, moved = [score([i, j]) - score([i]) - score([j]) for i, j in pairs], set[int]()
    for gain, (i, j) in sorted(zip(gains, pairs, strict=True), reverse=True):
        if (len(moved) < 2 * forced if forced else gain > 0) and moved.isdisjoint((i, j)):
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
    state = without_empty_nodes(state)
    return redraw_sticks(state, usage(tokens, state, settings), settings, rng)


def link_topics(tokens: Tokens, state: State, settings: Settings, rng: np.random.Generator) -> State:
    """A forest with the flat state's topics as leaves, and a new topic above each group of them."""
    shape = (len(tokens.start) - 1, tokens.vocabulary_size)
    counts = sparse.csr_array((np.ones(len(tokens.word), np.float32), tokens.word, tokens.start), shape)
    words = word_counts(tokens, state)[:, 1:]
    resolutions = [settings.resolution] * (settings.depth - 1)
    groups = nested_subjects(
        vote_correlation(counts, words, rng), words.sum(0), settings.least_correlation, resolutions, rng
    )
    parent, above = [0], np.zeros(words.shape[1], int)
    for members, _ in groups:
        parent.append(above[members[0]])
        above[members] = len(parent) - 1
    node = np.append(0, len(parent) + np.arange(len(above)))
    parent += above.tolist()
    z, parents = node[state.z], np.array(parent)
    rising = np.ones(len(z), bool)
    for _ in range(settings.depth):
        rising &= rng.random(len(z)) < settings.rising_share
        z[rising] = parents[z[rising]]
    state = with_parents(z, parents, settings.depth, state.alpha, settings.gamma or 1.0)
    return _restart(tokens, state, settings, rng)
