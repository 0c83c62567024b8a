"""With simultaneous children, a token also emits its frame: p(f | k) = (n_kf + a_f) / (n_k + Σa).

It does so `frame_copies` times, each copy from a distribution of its own. One copy leaves the frame outweighed by where
the word attaches. With none, frames have no effect.
"""

import numpy as np

from itree_samplers.allocation import Draws
from itree_samplers.kernels.urns import log_draws
from itree_samplers.tree.events import Events


def with_frames(events: Events, node: np.ndarray, frames: np.ndarray, copies: int) -> Events:
    """`frames` are in reading order. The prior is their overall distribution, with the weight of one token."""
    _, numbers, counts = np.unique(frames, return_inverse=True, return_counts=True)
    by_node = np.empty(len(node), np.uint32)
    by_node[node] = numbers
    return events._replace(frame=by_node, frame_prior=counts / counts.sum(), frame_copies=copies)


def log_frames(events: Events, z: np.ndarray, nodes: np.ndarray | slice = slice(None)) -> float:
    """log p(frames | classes). With `nodes`, it is the part of the classes that they make up."""
    if not events.frame_copies:
        return 0.0
    classes, size = z[:-1][nodes].astype(np.int64), len(events.frame_prior)
    frames = events.frame[nodes]
    once = log_draws(classes * size + frames, events.frame_prior[frames]) - log_draws(classes, events.frame_prior.sum())
    return events.frame_copies * once


def frame_draws(events: Events, nodes: np.ndarray) -> list[Draws]:
    """The same as urns, with each node a unit."""
    frames, unit = events.frame[nodes], np.arange(len(nodes))
    urns = [
        Draws(unit, frames, events.frame_prior[frames]),
        Draws(unit, np.zeros_like(unit), events.frame_prior.sum(), -1),
    ]
    return urns * events.frame_copies
