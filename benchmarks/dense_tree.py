"""The dense baseline: a finite tree with independent children, as a plain Numba loop over all classes.

It has `fastmath` and dense int32 tables, each with the class innermost.
It multiplies predictives without counting shared contexts, and has no table counts or β to draw, so it does less
work than the exact sweep that it is compared with.
"""

import numba
import numpy as np

from itree_samplers.tree.events import Events


class DenseSampler:
    def __init__(self, events: Events, z: np.ndarray, classes: int, rho: float, alpha: float) -> None:
        self.events, self.z, self.rho, self.alpha = events, z.astype(np.int32), rho, alpha
        self.emitted = np.zeros((events.vocabulary_size, classes + 1), np.int32)
        self.drawn = np.zeros((2, classes + 1, classes + 1), np.int32)
        np.add.at(self.emitted, (events.word, z[:-1]), 1)
        np.add.at(self.drawn, (events.side, z[events.head], z[events.outcome]), 1)
        self.heading = self.drawn.transpose(0, 2, 1).copy()
        self.sizes, self.totals = self.emitted.sum(0, np.int32), self.drawn.sum(2, np.int32)
        self.mass = alpha * np.append(0.5, np.full(classes, 0.5 / classes))
        self.rng = np.random.default_rng(0)

    def sweep(self) -> None:
        tables = (self.emitted, self.sizes, self.drawn, self.heading, self.totals)
        _sweep(self.events, self.z, *tables, self.mass, self.rho, self.alpha, self.rng)


@numba.njit(fastmath=True, error_model="numpy")
def _sweep(events, z, emitted, sizes, drawn, heading, totals, mass, rho, alpha, rng):
    cumulative = np.zeros(len(mass))
    side, outcome = events.side, events.outcome
    for node in range(len(events.word)):
        word, own_side, parent = events.word[node], events.own_side[node], z[events.parent[node]]
        first, last = events.headed[node], events.headed[node + 1]
        for change in (-1, 1):
            if change == 1:
                for k in range(1, len(mass)):
                    weight = (emitted[word, k] + rho) / (sizes[k] + events.vocabulary_size * rho)
                    weight *= drawn[own_side, parent, k] + mass[k]
                    for event in range(first, last):
                        child = z[outcome[event]]
                        weight *= (heading[side[event], child, k] + mass[child]) / (totals[side[event], k] + alpha)
                    cumulative[k] = cumulative[k - 1] + weight
                z[node] = max(1, np.searchsorted(cumulative, rng.random() * cumulative[-1]))
            emitted[word, z[node]] += change
            sizes[z[node]] += change
            drawn[own_side, parent, z[node]] += change
            heading[own_side, z[node], parent] += change
            totals[own_side, parent] += change
            for event in range(first, last):
                drawn[side[event], z[node], z[outcome[event]]] += change
                heading[side[event], z[outcome[event]], z[node]] += change
                totals[side[event], z[node]] += change
