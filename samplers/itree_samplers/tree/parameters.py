"""β, π and φ for each draw. The chains integrate π and φ out, so these are drawn given each draw's classes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from itree.metrics.recurrence import renamed
from itree_samplers.hdp import draw_dirichlet
from itree_samplers.kernels.predictives import add_in_turn
from itree_samplers.posterior import Parameter
from itree_samplers.tree.data import TrainingData
from itree_samplers.tree.emissions.items import Gaussian
from itree_samplers.tree.settings import Settings
from itree_samplers.tree.state import State

STOP, ROOT, START, OTHER = "STOP", "ROOT", "START", "OTHER"


@dataclass(frozen=True)
class Parameters:
    """A draw's classes are matched one to one with the run's. One with no match is NaN, and the rest are `OTHER`."""

    data: TrainingData
    settings: Settings
    labels: list[str]
    classes: np.ndarray  # each word's place among those

    def described(self) -> dict[str, Parameter]:
        outcomes = {"outcome": [STOP, *self.labels, OTHER]}
        contexts = {"side": ["right"] if self.settings.sequence else ["left", "right"], "head": [ROOT, *self.labels]}
        contexts |= {"previous": [START, *self.labels]} if self.settings.kind.sees_previous else {}
        found = {"beta": Parameter(outcomes, self._beta), "pi": Parameter(contexts | outcomes, self._pi)}
        own, items = {"class": self.labels}, self.data.events.items
        if items is None:
            return found | {"phi": Parameter(own | {"word": [*self.data.vocabulary, OTHER]}, self._words)}
        if isinstance(emission := items.emission, Gaussian):
            length, axes = items.values.shape[1], list(range(items.values.shape[1]))
            means = self._by_class(lambda each, rng: emission.draw(each, length, rng)[0] * items.scale + items.centre)
            spreads = self._by_class(
                lambda each, rng: emission.draw(each, length, rng)[1] * np.outer(items.scale, items.scale)
            )
            found["phi"] = Parameter(own | {"row": axes}, means)
            return found | {"sigma": Parameter(own | {"row": axes, "column": axes}, spreads)}
        if emission.draw_parameter is None:
            return found
        example = np.ravel(emission.draw_parameter(np.zeros(emission.statistics), np.random.default_rng(0)))
        return found | {
            "phi": Parameter(own | {"row": list(range(len(example)))}, self._by_class(emission.draw_parameter))
        }

    def _places(self, state: State) -> np.ndarray:
        """Of each of its classes among the outcomes."""
        z, places = state.z[self.data.node], np.full(len(state.beta), len(self.labels) + 1)
        matched = renamed(z, self.classes, one_to_one=True)
        places[0], places[z[matched >= 0]] = 0, 1 + matched[matched >= 0]
        return places

    def _beta(self, state: State, rng: np.random.Generator) -> np.ndarray:
        beta = np.bincount(self._places(state), state.beta, len(self.labels) + 2)
        beta[-1] += state.unused.sum()
        return beta

    def _pi(self, state: State, rng: np.random.Generator) -> np.ndarray:
        """π_c ~ Dirichlet(αβ + n_c). Simultaneous children count each table's list once."""
        events, places, size = self.data.events, self._places(state), len(self.labels) + 2
        is_served = np.isin(events.list_of, np.unique(state.table, return_index=True)[1]) | (len(state.table) == 0)
        roles = [events.head, *[events.previous] * self.settings.kind.sees_previous, events.outcome]
        counts = np.zeros((2, *[size] * len(roles)))
        np.add.at(counts, (events.side * (not events.sequence), *(places[state.z[role]] for role in roles)), is_served)
        pi = draw_dirichlet(counts + state.alpha * self._beta(state, rng), rng)
        is_absent = ~np.isin(range(size), places)
        pi[:, is_absent] = np.nan
        if self.settings.kind.sees_previous:
            pi[:, :, is_absent] = np.nan
        return pi[(slice(1 if events.sequence else 2), *[slice(-1)] * (len(roles) - 1))]

    def _words(self, state: State, rng: np.random.Generator) -> np.ndarray:
        """By token, φ_k ~ Dirichlet(ρ + n_k). By type, Dirichlet(n_ks − d, θ + d T_k), the last for new words."""
        events, types, places = self.data.events, self.data.word_types, self._places(state)[state.z[:-1]]
        counts = np.zeros((len(self.labels) + 2, events.vocabulary_size + 1))
        np.add.at(counts, (places, events.word), 1)
        if types:
            shapes = (counts - types.discount).clip(min=0)
            shapes[:, -1] = types.theta + types.discount * (counts > 0).sum(1)
        else:
            can_emit, tags = np.zeros((events.tag_count, counts.shape[1])), np.zeros(len(counts), int)
            can_emit[events.tag, events.word], tags[places] = 1, events.tag
            if not self.settings.tag_dictionary:
                can_emit[:, :-1] = 1
            shapes = counts + self.settings.rho * can_emit[tags]
        return np.where(counts.any(1, keepdims=True), draw_dirichlet(shapes, rng), np.nan)[1:-1]

    def _by_class(self, draw: Callable[[np.ndarray, np.random.Generator], Any]) -> Callable[..., np.ndarray]:
        def drawn(state: State, rng: np.random.Generator) -> np.ndarray:
            places = self._places(state)[state.z[:-1]]
            statistics = add_in_turn(self.data.events.items, self.data.events.word, places)[0]
            found = {k: np.atleast_1d(draw(statistics[k], rng)) for k in np.unique(places).tolist()}
            absent = np.full_like(next(iter(found.values())), np.nan, float)
            return np.array([found.get(k, absent) for k in range(1, len(self.labels) + 1)])

        return drawn
