"""The default's schedule: fit many topics, merge those that do not pay, link the rest, shape them, and settle."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.stats import entropy

from itree.runs.folder import TraceRow
from nfntm.linking import link_topics
from nfntm.merging import merge_topics
from nfntm.schedules import Epoch
from nfntm.settings import Settings
from nfntm.stage import Stage

PHASES = ("fit", "merge", "shape", "settle")
FIT, MERGE, SHAPE, SETTLE = range(len(PHASES))
# Decisions are taken after each round: the fewest epochs that make this many optimiser steps.
ROUND_STEPS = 21
# A phase has converged when a round lowers the loss by less than this share of what the topics explain.
TOLERANCE = {FIT: 0.025, SHAPE: 0.005}
LEAST_ROUNDS = 4  # of fitting, and of shaping, whose terms are ramped in over them
QUIET_SHARE, QUIET_ROUNDS = 0.02, 2  # merging ends when so many rounds in a row each remove so few
SETTLING_PACES = (0.6, 0.3, 0.1)
# With a given number of epochs, the first three phases end by these shares of it, and rounds shorten to fit.
DEADLINES = (0.3, 0.65, 0.85)
USUAL_ROUNDS = 30
# At the default concentration of 20, a topic must earn a three-hundredth of what all topics explain.
PRICE_TIMES_CONCENTRATION = 1 / 15
# Learning one document by heart earns about 2 nats over the number of documents. A topic must be worth two such.
LEAST_PRICE_TIMES_DOCUMENTS = 4.0
_LEAST_EXPLAINED = 0.1  # nats a word; keeps tolerances positive on a corpus with no topics


@dataclass
class Phases:
    length: int  # the total that the run started with, or 0 for none
    round_epochs: int
    unigram_loss: float  # nats a word with no topics
    concentration: float
    inheritance: float
    linking: bool
    phase: int = FIT
    rounds: int = 0  # in this phase
    quiet_rounds: int = 0
    round_loss: float = 0.0
    last_loss: float = 0.0
    hurried: bool = False  # a deadline ended the merging

    @classmethod
    def start(cls, settings: Settings, weighted_counts: Any) -> Self:
        length = settings.epochs or 0
        round_epochs = math.ceil(ROUND_STEPS / math.ceil(weighted_counts.shape[0] / settings.batch_size))
        if length:
            round_epochs = min(round_epochs, max(length // USUAL_ROUNDS, 1))
        unigram_loss = float(entropy(weighted_counts.sum(0, dtype=np.float64)))
        linking = settings.structure == "subjects"
        return cls(length, round_epochs, unigram_loss, settings.concentration, settings.inheritance, linking)

    @property
    def finished(self) -> bool:
        return self.phase == SETTLE and self.rounds >= len(SETTLING_PACES)

    def stage(self, done: int) -> Stage:
        gamma = 1 - self.inheritance
        if self.phase == SETTLE:
            return Stage(gamma=gamma, shaping=1.0, pace=SETTLING_PACES[min(self.rounds, len(SETTLING_PACES) - 1)])
        return Stage(gamma=gamma, shaping=min((self.rounds + 1) / LEAST_ROUNDS, 1.0) if self.phase == SHAPE else 0.0)

    def finish_epoch(self, epoch: Epoch) -> TraceRow:
        name = PHASES[self.phase]
        self.round_loss += sum(epoch.losses.values()) / self.round_epochs
        if (epoch.done + 1) % self.round_epochs == 0:
            self._finish_round(epoch)
            self.last_loss, self.round_loss = self.round_loss, 0.0
        return {"phase": name, "topics": len(epoch.network.decoder.topics)}

    def _finish_round(self, epoch: Epoch) -> None:
        self.rounds += 1
        explained = max(self.unigram_loss - epoch.losses["reconstruction"], _LEAST_EXPLAINED)

        def late() -> bool:
            return 0 < DEADLINES[self.phase] * self.length <= epoch.done + 1

        if self.phase in TOLERANCE:
            level = self.last_loss - self.round_loss < TOLERANCE[self.phase] * explained
            if (self.rounds > LEAST_ROUNDS and level) or late():
                self.phase, self.rounds = self.phase + 1, 0
        if self.phase == MERGE:
            price = max(
                explained * PRICE_TIMES_CONCENTRATION / self.concentration,
                LEAST_PRICE_TIMES_DOCUMENTS / epoch.counts.shape[0],
            )
            before = len(epoch.network.decoder.topics)
            removed = merge_topics(epoch.network, epoch.optimizer, epoch.counts, price, epoch.rng)
            self.quiet_rounds = self.quiet_rounds + 1 if removed <= QUIET_SHARE * before else 0
            if self.quiet_rounds >= QUIET_ROUNDS or late():
                self.phase, self.rounds, self.hurried = SHAPE, 0, not self.quiet_rounds
                if self.linking:
                    link_topics(epoch.network, epoch.counts, epoch.rng)
