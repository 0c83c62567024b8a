"""hLDA: its state, one exact sweep, and its log joint.

A document takes one path of the nested Chinese restaurant process, and its tokens choose among that path's nodes
with Dirichlet(α) weights.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from itree._tables import sample_table_counts
from itree.sticks import break_sticks
from itree_samplers.hdp import log_rising, sample_concentration
from itree_samplers.kernels.hlda import redraw_documents
from itree_samplers.kernels.tallies import count_pairs, log_words
from itree_samplers.topics.settings import HLDASettings
from itree_samplers.topics.tokens import Tokens

_BLOCK = 8  # slots come in whole vectors


class Tree(NamedTuple):
    """Level l has the slots from `first[l]` to `first[l + 1]`, and a slot that no document passes is free."""

    first: np.ndarray
    parent: np.ndarray
    documents: np.ndarray
    sizes: np.ndarray  # n_k + Vη
    word_node: np.ndarray


@dataclass
class State:
    levels: np.ndarray  # each token's
    paths: np.ndarray  # (documents, depth); nodes are numbered level by level, from the root's 0
    alpha: float
    gamma: float

    @property
    def parent(self) -> np.ndarray:
        parent = np.zeros(self.paths.max() + 1, np.uint32)
        parent[self.paths[:, 1:]] = self.paths[:, :-1]
        return parent


def init(tokens: Tokens, settings: HLDASettings, rng: np.random.Generator) -> State:
    """Paths come from the prior, with a truncated stick. Common words start near the root, which finds better modes."""
    gamma, paths = settings.gamma or 1.0, np.zeros((len(tokens.start) - 1, settings.depth), np.uint32)
    children = settings.first_children
    for level in range(1, settings.depth):
        above = paths[:, level - 1].astype(np.int64)
        child = np.empty_like(above)
        for node in np.unique(above):
            weights = break_sticks(rng.beta(1, gamma, children - 1))
            child[above == node] = rng.choice(children, np.count_nonzero(above == node), p=weights)
        paths[:, level] = above.max() + 1 + np.unique(above * children + child, return_inverse=True)[1]
    commonness = np.bincount(tokens.word)[tokens.word] * rng.lognormal(0, settings.first_noise, len(tokens.word))
    levels = (np.argsort(-commonness).argsort() * settings.depth // len(commonness)).astype(np.uint8)
    return State(levels, paths, settings.alpha or 1.0, gamma)


def lay_out(paths: np.ndarray, vocabulary_size: int, eta: float) -> tuple[np.ndarray, Tree]:
    """The paths as slots of a tree that has no counts yet, and has free slots at each level."""
    lowest, widths = paths.min(0), paths.max(0) - paths.min(0) + 1
    first = np.append([0, 1], 1 + ((widths[1:] + widths[1:] // 16 + 2) // _BLOCK + 1).cumsum() * _BLOCK).astype(
        np.int64
    )
    slots, parent = (paths - lowest + first[:-1]).astype(np.uint32), np.zeros(first[-1], np.uint32)
    parent[slots[:, 1:]] = slots[:, :-1]
    word_node = np.zeros((vocabulary_size, len(parent)), np.int32)
    return slots, Tree(
        first, parent, np.zeros(len(parent), np.int32), np.full(len(parent), float(vocabulary_size * eta)), word_node
    )


def step(tokens: Tokens, state: State, settings: HLDASettings, rng: np.random.Generator) -> tuple[State, np.ndarray]:
    """Redraw every path and level, then α and γ. Also returns the counts by word and node."""
    levels, paths, done = state.levels.copy(), state.paths, 0
    priors = float(state.alpha), float(state.gamma), float(settings.eta)
    while done < len(paths):
        paths, tree = lay_out(paths, tokens.vocabulary_size, priors[2])
        done, _ = redraw_documents(tokens, levels, paths, done, len(paths), tree, priors, rng)
    kept = tree.documents > 0
    state = replace(state, levels=levels, paths=(kept.cumsum() - 1).astype(np.uint32)[paths])
    if settings.alpha is None:  # the prior is on the sum of the Dirichlet's weights
        customers = _level_counts(tokens, state).ravel().astype(np.int64)
        tables = int(sample_table_counts(customers, np.full(len(customers), state.alpha), rng).sum())
        state.alpha = sample_concentration(
            state.alpha * settings.depth, np.diff(tokens.start), tables, settings.concentration_prior, rng
        )
        state.alpha /= settings.depth
    if settings.gamma is None:
        passing = np.bincount(state.paths[:, :-1].ravel())
        state.gamma = sample_concentration(
            state.gamma, passing, int(state.paths.max()), settings.concentration_prior, rng
        )
    return state, tree.word_node[:, kept]


def _level_counts(tokens: Tokens, state: State) -> np.ndarray:
    return count_pairs(tokens.document, state.levels, *state.paths.shape)


def word_counts(tokens: Tokens, state: State) -> np.ndarray:
    z = state.paths[tokens.document, state.levels]
    return count_pairs(tokens.word, z, tokens.vocabulary_size, int(state.paths.max()) + 1)


def log_joint(tokens: Tokens, state: State, settings: HLDASettings, word_node: np.ndarray) -> float:
    """log p(words, levels, paths | α, γ)."""
    levels = log_rising(state.alpha, _level_counts(tokens, state))
    levels -= log_rising(settings.depth * state.alpha, np.diff(tokens.start))
    seated = np.bincount(state.paths.ravel())[1:]
    paths = len(seated) * np.log(state.gamma) + gammaln(seated).sum()
    paths -= log_rising(state.gamma, np.bincount(state.paths[:, :-1].ravel()))
    return float(log_words(word_node, settings.eta) + levels + paths)
