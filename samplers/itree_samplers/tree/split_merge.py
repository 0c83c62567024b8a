"""Splits one class in two, or merges two of one tag, by Metropolis–Hastings.

The *units* that are dealt to the two sides are senses or tokens, as the emissions are. The two classes share the
merged one's β, so the unused mass does not change.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from itree_samplers.allocation import Allocation, Draws, as_urns
from itree_samplers.metropolis import Acceptance, log_beta_density, log_stick_split, log_uniform, partner_chances
from itree_samplers.tree.emissions.frames import frame_draws, log_frames
from itree_samplers.tree.emissions.tokens import log_tokens, token_draws
from itree_samplers.tree.emissions.types import WordTypes, can_merge, log_senses, parts_seeds, type_draws
from itree_samplers.tree.events import Events, event_keys, touched_events
from itree_samplers.tree.settings import Settings
from itree_samplers.tree.state import State, without_empty_classes

MOVES = ("split", "merge")


class Members(NamedTuple):
    """The words of the merged class."""

    nodes: np.ndarray
    touched: np.ndarray  # the events that they take part in
    unit: np.ndarray  # of each node
    first: np.ndarray  # a node of each unit


class SplitMerge:
    def __init__(
        self, events: Events, word_types: WordTypes | None, settings: Settings, rng: np.random.Generator
    ) -> None:
        self.events, self.word_types, self.settings, self.rng = events, word_types, settings, rng
        self._profiled: tuple[State, tuple[np.ndarray, ...], dict[int, np.ndarray]] | None = None

    def run(self, state: State, proposals: int, acceptance: Acceptance) -> State:
        """Each proposal takes a class at random, and splits it or merges it with a similar one."""
        state = without_empty_classes(state)
        for _ in range(proposals):
            k, move = self.rng.integers(1, len(state.beta)), MOVES[self.rng.integers(2)]
            moved = (self.split if move == "split" else self.merge)(state, int(k))
            acceptance.note(move, moved is not None)
            state = moved or state
        return state

    def split(self, merged: State, k: int, slack: float = 0.0) -> State | None:
        """The split state, if it is accepted. With `slack` nats added to its odds, the move is not exact."""
        members, j = self._members(merged.z == k), len(merged.beta)
        if len(members.first) < 2:
            return None
        allocation = self._allocation(merged, k, members)
        second = allocation.draw()
        if second.all() or not second.any():
            return None
        z = merged.z.copy()
        z[members.nodes[second[members.unit]]] = j
        if self.word_types and parts_seeds(self.word_types, members.nodes, z[members.nodes]):
            return None
        shapes = self._tables(z, members, k, j)
        share = self.rng.beta(*shapes)
        if not 0 < share < 1:
            return None
        beta = np.append(merged.beta, (1 - share) * merged.beta[k])
        beta[k] *= share
        split = replace(merged, z=z, beta=beta, class_tag=np.append(merged.class_tag, merged.class_tag[k]))
        split, log_odds = self._log_odds(merged, split, members, share, shapes, forward=True)
        log_odds += slack - allocation.log_probability(second) - log_uniform(self.rng)
        # The chance of choosing the pair is under 1, and dear to compute.
        accepted = log_odds > 0 and log_odds + self._log_pair(split, k, j) > 0
        return without_empty_classes(split) if accepted else None

    def merge(self, split: State, k: int) -> State | None:
        if not (chances := self._partners(split, k)).any():
            return None
        j = self.rng.choice(len(chances), p=chances)
        members = self._members((split.z == k) | (split.z == j))
        if self.word_types and not can_merge(self.word_types, members.nodes, split.z[members.nodes]):
            return None
        second = split.z[members.first] == j
        z, beta = split.z.copy(), split.beta.copy()
        z[members.nodes], beta[k], beta[j] = k, beta[k] + beta[j], 0
        share, shapes = split.beta[k] / beta[k], self._tables(split.z, members, k, j)
        if not 0 < share < 1:
            return None
        merged, log_odds = self._log_odds(replace(split, z=z, beta=beta), split, members, share, shapes, forward=False)
        log_odds += self._log_pair(split, k, j) + log_uniform(self.rng)
        # Likewise the chance of the allocation.
        accepted = log_odds < 0 and log_odds < self._allocation(merged, k, members).log_probability(second)
        return without_empty_classes(merged) if accepted else None

    def _log_odds(
        self, merged: State, split: State, members: Members, share: float, shapes: tuple[int, int], forward: bool
    ) -> tuple[State, float]:
        """The proposed state, and the log odds of the split one but for choosing the pair and the allocation."""
        weigh, rngs = self.settings.kind.weigh, (None, self.rng) if forward else (self.rng, None)
        (merged, before), (split, after) = (
            weigh(self.events, state, members.touched, self.settings.kind.sees_previous, rng)
            for state, rng in zip((merged, split), rngs, strict=True)
        )
        before, after = before + self._log_words(merged, members), after + self._log_words(split, members)
        classes = len(split.beta) - 1
        log_odds = after - before + log_stick_split(split.gamma, share) - log_beta_density(share, *shapes)
        return split if forward else merged, log_odds + math.log((classes - 1) / classes * 2)

    def _log_words(self, state: State, members: Members) -> float:
        if self.word_types:
            types = self.word_types.type_of[members.first]
            return log_senses(self.word_types, types, state.z[members.first], np.bincount(members.unit))
        return log_frames(self.events, state.z, members.nodes) + log_tokens(
            self.events, state.z, members.nodes, self.settings.rho
        )

    def _members(self, chosen: np.ndarray) -> Members:
        nodes = np.flatnonzero(chosen)
        opens = (
            np.diff(self.events.word[nodes].astype(int), prepend=-1) > 0
            if self.word_types
            else np.ones(len(nodes), bool)
        )
        touched = touched_events(self.events, nodes, self.settings.kind.sees_previous)
        return Members(nodes, touched, opens.cumsum() - 1, nodes[opens])

    def _tables(self, z: np.ndarray, members: Members, *pair: int) -> tuple[int, int]:
        """The contexts that draw each class: nearly its tables, which its β follows."""
        keys = event_keys(self.events, z, self.events.own[members.nodes], self.settings.kind.sees_previous)
        drawn = keys.outcome[np.unique(keys.cell, return_index=True)[1]]
        return int((drawn == pair[0]).sum()), int((drawn == pair[1]).sum())

    def _allocation(self, merged: State, k: int, members: Members) -> Allocation:
        """The stand-in is the model with independent or Markov children, where a unit's neighbours stay merged."""
        events, at, units = self.events, members.touched, len(members.first)
        keys, unit = event_keys(events, merged.z, at, self.settings.kind.sees_previous), np.full(len(merged.z), -1)
        unit[members.nodes] = members.unit
        mass = merged.alpha * merged.beta[keys.outcome] / (1 + (keys.outcome == k))
        families = []
        for role in (events.outcome, events.head, *[events.previous] * self.settings.kind.sees_previous):
            own = np.flatnonzero((owner := unit[role[at]]) >= 0)
            families.append(Draws(owner[own], keys.cell[own], mass[own]))
            families += [Draws(owner[own], keys.context[own], merged.alpha, -1)] * (role is not events.outcome)
        if self.word_types:
            families += type_draws(self.word_types, members.unit, members.first)
        elif not events.items:
            families += token_draws(events, members.nodes, self.settings.rho) + frame_draws(events, members.nodes)
        # Common words come first, as they say most about the two sides.
        order = np.argsort(self.rng.exponential(size=units) / np.bincount(members.unit))
        items = events.items and events.items._replace(values=events.items.values[events.word[members.nodes]])
        return Allocation(as_urns(units, families)._replace(items=items), order, np.arange(units), self.rng)

    def _partners(self, state: State, k: int) -> np.ndarray:
        """Classes are alike if they have the same heads and the same children."""
        if self._profiled is None or self._profiled[0] is not state:
            self._profiled = state, _profiles(self.events, state), {}
        _, (owner, column, value), known = self._profiled
        if k not in known:
            own, allowed = np.zeros(4 * len(state.beta)), state.class_tag == state.class_tag[k]
            own[column[owner == k]], allowed[k] = value[owner == k], False
            known[k] = partner_chances(np.bincount(owner, value * own[column], len(state.beta)), allowed)
        return known[k]

    def _log_pair(self, state: State, k: int, j: int) -> float:
        """Of choosing either as the other's partner, on average."""
        return math.log((self._partners(state, k)[j] + self._partners(state, j)[k]) / 2)


def _profiles(events: Events, state: State) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows, columns and values of a unit vector for each class: the roots of its heads' and children's counts."""
    count, side = len(state.beta), events.own_side
    head, child = state.z[events.parent].astype(np.int64), state.z[:-1].astype(np.int64)
    cells = np.append((4 * child + side) * count + head, (4 * head + 2 + side) * count + child)
    cells, sizes = np.unique(cells, return_counts=True)
    owner, column = np.divmod(cells, 4 * count)
    return owner, column, np.sqrt(sizes / np.bincount(owner, sizes)[owner])
