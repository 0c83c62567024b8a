"""Metropolis–Hastings moves that change the nested HDP's forest.

*Split* deals a node's tokens and children between it and a new sibling, and *insert* between it and a new child, which
so becomes the parent of those that it is dealt. *Merge* and *remove* undo them. *Regraft* hangs a subtree elsewhere.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from itree.topics.forest import walk
from itree_samplers.allocation import Allocation, Draws, as_urns
from itree_samplers.kernels.tallies import log_words
from itree_samplers.metropolis import Acceptance, log_uniform, partner_chances
from itree_samplers.topics.nested.node_weights import log_node
from itree_samplers.topics.nested.nodes import NODE, Nodes
from itree_samplers.topics.nested.sampler import State, priors, usage, word_counts
from itree_samplers.topics.nested.visits import Usage
from itree_samplers.topics.settings import Settings
from itree_samplers.topics.tokens import Tokens

FLAT_MOVES = ("split", "merge")
MOVES = (*FLAT_MOVES, "insert", "remove", "regraft")
_LOG_2 = math.log(2)


class Forest:
    """A state, and what the moves read of it."""

    def __init__(self, tokens: Tokens, state: State, settings: Settings, words: np.ndarray | None = None) -> None:
        self.tokens, self.state, self.settings, self.parent = tokens, state, settings, state.nodes.parent
        self.words = word_counts(tokens, state) if words is None else words

    @cached_property
    def usage(self) -> Usage:
        return usage(self.tokens, self.state, self.settings)

    @cached_property
    def lineage(self) -> np.ndarray:
        """Row k is true at k and at its ancestors."""
        lineage = np.eye(len(self.parent), dtype=bool)
        for k in range(1, len(lineage)):
            lineage[k] |= lineage[self.parent[k]]
        return lineage

    @cached_property
    def _directions(self) -> np.ndarray:
        return np.sqrt(self.words / self.words.sum(0).clip(min=1), dtype=np.float32)

    def children(self, k: int) -> np.ndarray:
        return 1 + np.flatnonzero(self.parent[1:] == k)

    def room_under(self, nodes: np.ndarray | int) -> np.ndarray:
        """The levels that are left below each node's subtree."""
        return self.state.depth - (self.lineage[:, nodes].T * self.state.nodes.level).max(-1)

    def similar(self, k: int, allowed: np.ndarray) -> np.ndarray:
        return partner_chances(self._directions[:, k] @ self._directions, allowed)

    def partners(self, k: int) -> np.ndarray:
        siblings = self.parent == self.parent[k]
        siblings[[0, k]] = False
        return self.similar(k, siblings)

    def changed(self, z: np.ndarray, parent: np.ndarray, words: np.ndarray) -> tuple["Forest", np.ndarray]:
        """With these assignments and parents, and each node's number in it. A parent of −1 drops a node."""
        kept = np.array(list(walk([None, *parent[1:].tolist()])))
        number, level = np.full(len(parent), -1, np.int32), np.zeros(len(kept), np.int32)
        number[kept] = np.arange(len(kept))
        for k in range(1, len(kept)):
            level[k] = level[number[parent[kept[k]]]] + 1
        weights = (np.append(array, 1.0)[kept] for array in self.state.nodes[2:])
        state = replace(self.state, z=number.astype(NODE)[z], nodes=Nodes(number[parent[kept]], level, *weights))
        return Forest(self.tokens, state, self.settings, words[:, kept]), number


class ForestMoves:
    def __init__(self, tokens: Tokens, settings: Settings, rng: np.random.Generator) -> None:
        self.tokens, self.settings, self.rng = tokens, settings, rng

    def run(self, state: State, proposals: int, acceptance: Acceptance, moves: Sequence[str] = MOVES) -> State:
        """Each proposal takes a move and a node at random."""
        forest, moves = Forest(self.tokens, state, self.settings), FLAT_MOVES if state.depth == 1 else moves
        for _ in range(proposals):
            move, k = moves[int(self.rng.integers(len(moves)))], int(self.rng.integers(len(forest.parent)))
            if k or move == "insert":
                moved = getattr(self, move)(forest, k)
                acceptance.note(move, moved is not None)
                forest = moved or forest
        return forest.state

    def split(self, forest: Forest, k: int) -> Forest | None:
        return self._divide(forest, k, below=False)

    def insert(self, forest: Forest, k: int) -> Forest | None:
        return self._divide(forest, k, below=True) if forest.state.nodes.level[k] < forest.state.depth else None

    def merge(self, forest: Forest, k: int) -> Forest | None:
        chances = forest.partners(k)
        return self._join(forest, k, self.rng.choice(len(chances), p=chances)) if chances.any() else None

    def remove(self, forest: Forest, k: int) -> Forest | None:
        return self._join(forest, forest.parent[k], k)

    def regraft(self, forest: Forest, k: int) -> Forest | None:
        level, old, subtree = forest.state.nodes.level, forest.parent[k], forest.lineage[:, k]
        chances = forest.similar(k, ~subtree & (level < level[k] + forest.room_under(k)))
        new, parent = self.rng.choice(len(chances), p=chances), forest.parent.copy()
        if new == old or (old and len(forest.children(old)) == 1 and not forest.words[:, old].any()):
            return None
        parent[k] = new
        moved, number = forest.changed(forest.state.z, parent, forest.words)
        affected = np.flatnonzero(forest.lineage[old] | forest.lineage[new] | subtree)
        log_odds = self._log_nodes(moved, number[affected], proposed=True) - self._log_nodes(forest, affected)
        return moved if log_odds + math.log(chances[old] / chances[new]) > log_uniform(self.rng) else None

    def _divide(self, merged: Forest, k: int, below: bool) -> Forest | None:
        members, j, movable = np.flatnonzero(merged.state.z == k), len(merged.parent), _movable(merged, k, below)
        allocation = self._allocation(merged, k, members, below)
        second, follow = allocation.draw() ^ (self.rng.random() < 0.5), movable[self.rng.random(len(movable)) < 0.5]
        first_is_empty = not below and second.all() and len(follow) == len(movable)
        if first_is_empty or not (second.any() or len(follow)):
            return None
        z, parent = merged.state.z.copy(), np.append(merged.parent, k if below else merged.parent[k])
        z[members[second]], parent[follow] = j, j
        words = np.column_stack([merged.words, np.bincount(self.tokens.word[members[second]], None, len(merged.words))])
        words[:, k] -= words[:, j]
        split, number = merged.changed(z, parent, words.astype(np.int32))
        log_odds = self._log_odds(merged, split, number[k], number[j], number.argsort(), forward=True)
        return split if log_odds - allocation.log_probability(second) > log_uniform(self.rng) else None

    def _join(self, split: Forest, k: int, j: int) -> Forest | None:
        z, parent, words = split.state.z.copy(), split.parent.copy(), split.words.copy()
        members, below = np.flatnonzero((z == k) | (z == j)), parent[j] == k
        z[members], parent[split.children(j)], parent[j] = k, k, -1
        words[:, k] += words[:, j]
        merged, number = split.changed(z, parent, words)
        log_odds = self._log_odds(merged, split, k, j, number, forward=False) + log_uniform(self.rng)
        if log_odds > _LOG_2:  # no allocation is likely enough
            return None
        allocation = self._allocation(merged, number[k], members, below)
        return merged if log_odds < allocation.log_probability(split.state.z[members] == j) else None

    def _log_odds(self, merged: Forest, split: Forest, k: int, j: int, in_merged: np.ndarray, forward: bool) -> float:
        """Of the split forest, but for the allocation. The one that is proposed has its s and β drawn on the way.

        `in_merged` has the number there of each node of `split` but j.
        """
        below, eta, whole = split.parent[j] == k, self.settings.eta, in_merged[k]
        # Under an inserted node, others may reach the last level.
        others = np.setdiff1d(np.flatnonzero(split.lineage[:, j]), j) if below else split.parent[[k]]
        after = self._log_nodes(split, [k, j, *others], forward) + log_words(split.words[:, [k, j]], eta)
        before = self._log_nodes(merged, [whole, *in_merged[others]], not forward)
        before += log_words(merged.words[:, [whole]], eta)
        choices = math.log(len(merged.parent) / len(split.parent)) + _LOG_2 * len(_movable(merged, whole, below))
        return after - before + choices + (_LOG_2 if below else math.log(split.partners(k)[j] + split.partners(j)[k]))

    def _log_nodes(self, forest: Forest, nodes: Iterable[int], proposed: bool = False) -> float:
        state, rng = forest.state, self.rng if proposed else None
        return sum(log_node(k, forest.usage, state.nodes, priors(state, self.settings), rng) for k in nodes)

    def _allocation(self, merged: Forest, k: int, members: np.ndarray, below: bool) -> Allocation:
        mass = self.settings.kappa if below else merged.state.alpha * merged.state.nodes.beta[k]
        return deal_tokens(self.tokens, members, self.settings.eta, mass, self.rng)


def deal_tokens(tokens: Tokens, members: np.ndarray, eta: float, mass: float, rng: np.random.Generator) -> Allocation:
    """The stand-in is LDA with two topics, whose prior has this `mass`. Each document is lifted out whole."""
    units, document = np.arange(len(members)), np.searchsorted(tokens.start, members, "right") - 1
    families = [
        Draws(units, tokens.word[members], eta),
        Draws(units, np.zeros_like(units), tokens.vocabulary_size * eta, -1),
        Draws(units, document, mass / 2),
    ]
    rank = rng.permutation(len(tokens.start))[document]
    order = np.argsort(rank + rng.random(len(rank)))
    return Allocation(as_urns(len(units), families), order, np.flatnonzero(np.diff(rank[order], prepend=-1)), rng)


def _movable(forest: Forest, k: int, below: bool) -> np.ndarray:
    """The children of k that may follow a new node."""
    children = forest.children(k)
    return children[forest.room_under(children) >= below]
