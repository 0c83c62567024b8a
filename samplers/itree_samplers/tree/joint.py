"""The log joint that the trace reports."""

import numpy as np

from itree_samplers.hdp import log_rising
from itree_samplers.kernels.urns import log_draws
from itree_samplers.tree.emissions.frames import log_frames
from itree_samplers.tree.emissions.tokens import log_tokens
from itree_samplers.tree.emissions.types import WordTypes, log_word_types
from itree_samplers.tree.events import Events
from itree_samplers.tree.settings import Settings
from itree_samplers.tree.state import Counts, State


def log_joint(
    events: Events, state: State, settings: Settings, counts: Counts, word_types: WordTypes | None = None
) -> float:
    """log p(trees, classes, words | β, α, ρ), with any variables that the kind of children adds."""
    total = log_rising(state.alpha * state.beta[counts.outcome], counts.cell) - log_rising(state.alpha, counts.context)
    total += _log_words(events, state, settings.rho) if word_types is None else log_word_types(word_types, state.z)
    return float(total + log_frames(events, state.z) + settings.kind.log_joint(events, state))


def _log_words(events: Events, state: State, rho: float) -> float:
    classes = state.z[:-1].astype(np.int64)
    if events.items:
        return log_tokens(events, state.z, np.arange(len(classes)), rho)
    smoothing = events.emitted[events.tag] * rho
    return log_draws(events.word.astype(np.int64) * len(state.beta) + classes, rho) - log_draws(classes, smoothing)
