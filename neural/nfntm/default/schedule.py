"""The default's schedule: fit many topics, merge those that do not pay, link the rest, shape them, and settle."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.stats import entropy

from itree.store.checkpoints import TraceRow
from nfntm.default.linking import link_topics
from nfntm.default.merging import merge_topics
from nfntm.default.settings import DefaultSettings
from nfntm.parts.controls import Controls
from nfntm.recipe import EpochEnd

PHASES = ("fit", "merge", "shape", "settle")
FIT, MERGE, SHAPE, SETTLE = range(len(PHASES))
_LEAST_EXPLAINED = 0.1  # nats a word; keeps tolerances positive on a corpus with no topics


@dataclass
class Phases:
    settings: DefaultSettings
    length: int  # the total that the run started with, or 0 for none
    round_epochs: int
    unigram_loss: float  # nats a word with no topics
    phase: int = FIT
    rounds: int = 0  # in this phase
    quiet_rounds: int = 0
    round_loss: float = 0.0
    last_loss: float = 0.0
    cut_short: bool = False  # a deadline ended the merging

    @classmethod
    def start(cls, settings: DefaultSettings, weighted_counts: Any) -> Self:
        length = settings.epochs or 0
        round_epochs = math.ceil(settings.round_steps / math.ceil(weighted_counts.shape[0] / settings.batch_size))
        if length:
            round_epochs = min(round_epochs, max(length // settings.usual_rounds, 1))
        unigram_loss = float(entropy(weighted_counts.sum(0, dtype=np.float64)))
        return cls(settings, length, round_epochs, unigram_loss)

    @property
    def converged(self) -> bool:
        return self.phase == SETTLE and self.rounds >= len(self.settings.settling_rates)

    def searching(self, done: int) -> bool:
        return self.phase < SHAPE

    def warnings(self) -> list[str]:
        return ["The epochs ran out while topics were still merging; give more --epochs, or none."] * self.cut_short

    def controls(self, done: int) -> Controls:
        gamma = 1 - self.settings.inheritance
        if self.phase == SETTLE:
            return Controls(
                gamma=gamma,
                regularisation=1.0,
                learning_rate=self.settings.settling_rates[min(self.rounds, len(self.settings.settling_rates) - 1)],
            )
        return Controls(
            gamma=gamma,
            regularisation=min((self.rounds + 1) / self.settings.least_rounds, 1.0) if self.phase == SHAPE else 0.0,
        )

    def finish_epoch(self, epoch: EpochEnd) -> TraceRow:
        name = PHASES[self.phase]
        self.round_loss += sum(epoch.losses.values()) / self.round_epochs
        if (epoch.done + 1) % self.round_epochs == 0:
            self._finish_round(epoch)
            self.last_loss, self.round_loss = self.round_loss, 0.0
        return {"phase": name, "topics": len(epoch.network.decoder.topics)}

    def _finish_round(self, epoch: EpochEnd) -> None:
        self.rounds += 1
        explained = max(self.unigram_loss - epoch.losses["reconstruction"], _LEAST_EXPLAINED)

        def late() -> bool:
            return 0 < self.settings.deadlines[self.phase] * self.length <= epoch.done + 1

        if self.phase in (FIT, SHAPE):
            tolerance = self.settings.fit_tolerance if self.phase == FIT else self.settings.shape_tolerance
            level = self.last_loss - self.round_loss < tolerance * explained
            if (self.rounds > self.settings.least_rounds and level) or late():
                self.phase, self.rounds = self.phase + 1, 0
        if self.phase == MERGE:
            price = max(
                explained * self.settings.price_times_concentration / self.settings.concentration,
                self.settings.least_price_times_documents / epoch.counts.shape[0],
            )
            before = len(epoch.network.decoder.topics)
            removed = merge_topics(self.settings, epoch.network, epoch.optimizer, epoch.counts, price, epoch.rng)
            self.quiet_rounds = self.quiet_rounds + 1 if removed <= self.settings.quiet_share * before else 0
            if self.quiet_rounds >= self.settings.quiet_rounds or late():
                self.phase, self.rounds, self.cut_short = SHAPE, 0, not self.quiet_rounds
                if self.settings.structure == "subjects":
                    link_topics(self.settings, epoch.network, epoch.counts, epoch.rng)
