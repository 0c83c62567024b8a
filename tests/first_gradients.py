"""Saves the gradients of the first and last step of the paper's model. It runs alone, or under torchrun."""

import atexit
import sys
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from torch.optim.optimizer import register_optimizer_step_pre_hook

from helpers import DEMO_DOCUMENTS
from nfntm import NFNTM, distributed


def grad(weight):
    return torch.zeros_like(weight) if weight.grad is None else weight.grad


def first_gradients():
    steps = []

    def note(optimizer, *_):
        steps.append(torch.cat([grad(weight).flatten() for weight in optimizer.param_groups[0]["params"]]).numpy())

    with (
        register_optimizer_step_pre_hook(note),
        patch.object(torch.distributions.Gamma, "rsample", lambda self: self.mean),
    ):
        # Batches of 17 or 18 documents, so that the two processes' shares differ. The last epoch has every term.
        NFNTM(preset="paper", epochs=4, batch_size=18, max_topics=8, learning_rate=1e-9, random_state=0).fit(
            DEMO_DOCUMENTS
        )
    return np.concatenate([steps[0], steps[-1]])


def print_threads():
    print(*(name.read_text() for name in Path("/proc/self/task").glob("*/comm")))


if __name__ == "__main__":
    atexit.register(print_threads)  # registered first, so it runs last
    gradients = first_gradients()
    if not distributed.is_follower():
        np.save(sys.argv[1], gradients)
