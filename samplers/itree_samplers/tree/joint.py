"""The log joint that the trace reports."""

import numpy as np
from scipy.special import gammaln

from itree_samplers.hdp import log_rising
from itree_samplers.tree.emissions import emission_counts
from itree_samplers.tree.events import Events
from itree_samplers.tree.lexicon import Lexicon, log_lexicon
from itree_samplers.tree.sampler import list_customers
from itree_samplers.tree.settings import Settings
from itree_samplers.tree.state import Counts, State


def log_joint(
    events: Events, state: State, settings: Settings, counts: Counts, lexicon: Lexicon | None = None
) -> float:
    """log p(trees, classes, words | β, α, ρ), with the seating and given ζ for simultaneous children."""
    total = log_rising(state.alpha * state.beta[counts.outcome], counts.cell) - log_rising(state.alpha, counts.context)
    total += _log_words(events, state, settings.rho) if lexicon is None else log_lexicon(lexicon, state.z)
    if settings.family == "simultaneous":
        tables = np.bincount(state.table)
        tables = tables[tables > 0]
        total += len(tables) * np.log(state.zeta) + gammaln(tables).sum()
        total -= log_rising(state.zeta, list_customers(events, state))
    return float(total)


def _log_words(events: Events, state: State, rho: float) -> float:
    pairs_with_count, sizes = emission_counts(events, state.z, state.class_tag)
    smoothing = events.emitted[state.class_tag] * rho
    repeats = np.arange(1, len(pairs_with_count) + 1)
    return pairs_with_count @ (gammaln(rho + repeats) - gammaln(rho)) - log_rising(smoothing, sizes)
