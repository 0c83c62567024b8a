"""Words given classes: p(w | k) = (n_kw + ρ) / (n_k + Vρ). Or items, by their own model."""

import numpy as np

from itree_samplers.allocation import Draws
from itree_samplers.kernels.predictives import add_in_turn
from itree_samplers.kernels.urns import log_draws
from itree_samplers.tree.events import Events


def log_tokens(events: Events, z: np.ndarray, nodes: np.ndarray, rho: float) -> float:
    """log p(words | classes) for the classes that these nodes make up, which are of one tag."""
    if events.items:
        return add_in_turn(events.items, events.word[nodes], z[nodes])[1]
    classes, smoothing = z[nodes].astype(np.int64), events.emitted[events.tag[nodes[0]]] * rho
    return log_draws(classes * events.vocabulary_size + events.word[nodes], rho) - log_draws(classes, smoothing)


def token_draws(events: Events, nodes: np.ndarray, rho: float) -> list[Draws]:
    """The same as urns, with each node a unit."""
    units, smoothing = np.arange(len(nodes)), events.emitted[events.tag[nodes[0]]] * rho
    return [Draws(units, events.word[nodes], rho), Draws(units, np.zeros_like(units), smoothing, -1)]
