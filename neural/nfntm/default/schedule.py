"""The default's schedule: fit many topics, find their number, link them, shape them, and settle."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.stats import entropy

from itree.store.checkpoints import TraceRow
from nfntm.default.held_out import hold_out
from nfntm.default.linking import drop_idle_parents, fix_parents, propose_parents
from nfntm.default.network import DefaultNetwork
from nfntm.default.settings import DefaultSettings
from nfntm.default.size import propose_topics, remove_topics
from nfntm.parts.controls import Controls
from nfntm.parts.observed import Observed
from nfntm.recipe import EpochEnd

PHASES = ("fit", "size", "link", "shape", "settle")
FIT, SIZE, LINK, SHAPE, SETTLE = range(len(PHASES))
_LEAST_EXPLAINED = 0.1  # nats a word; keeps tolerances positive on a corpus with no topics


@dataclass
class Phases:
    settings: DefaultSettings
    length: int  # the total that the run started with, or 0 for none
    round_epochs: int
    unigram_loss: float  # nats a word with no topics
    split_seed: int = 0  # chooses the held-out documents
    phase: int = FIT
    rounds: int = 0  # in this phase
    round_loss: float = 0.0
    last_loss: float = 0.0
    births: int = 0  # how many times topics were proposed
    before_birth: int = 0  # the topics that there were then
    next_judgement: int = 0  # the round
    cut_short: bool = False  # a deadline ended the search for the number of topics

    @classmethod
    def start(cls, settings: DefaultSettings, weighted_counts: Any, rng: np.random.Generator) -> Self:
        unigram_loss = float(entropy(weighted_counts.sum(0, dtype=np.float64)))
        schedule = cls(settings, settings.epochs or 0, 1, unigram_loss, int(rng.integers(2**31)))
        documents = weighted_counts.shape[0]
        schedule.round_epochs = math.ceil(settings.round_steps / math.ceil(documents / schedule.batch_size(documents)))
        if schedule.length:
            schedule.round_epochs = min(schedule.round_epochs, max(schedule.length // settings.usual_rounds, 1))
        return schedule

    @property
    def converged(self) -> bool:
        return self.phase == SETTLE and self.rounds >= len(self.settings.settling_rates)

    def searching(self, done: int) -> bool:
        return self.phase < SHAPE

    def warnings(self) -> list[str]:
        return ["The epochs ran out while topics were still merging; give more --epochs, or none."] * self.cut_short

    def documents(self, documents: Observed) -> Observed:
        return hold_out(self.settings, documents, self.split_seed)[0] if self.phase < SHAPE else documents

    def batch_size(self, documents: int) -> int:
        return min(self.settings.batch_size, max(math.ceil(documents / self.settings.least_batches), 16))

    def controls(self, done: int = 0) -> Controls:
        settings = self.settings
        if self.phase == LINK:
            progress = min((self.rounds + 1) / settings.link_rounds, 1.0)
            start = settings.start_weight * max(1 - self.rounds / (settings.link_rounds / 2), 0.0)
            learns = settings.structure == "attention"
            return Controls(
                settings.last_temperature**progress, 0.0, start=start if learns else None, regularisation=progress
            )
        rate = (
            settings.settling_rates[min(self.rounds, len(settings.settling_rates) - 1)] if self.phase == SETTLE else 1
        )
        return Controls(gamma=0.0, regularisation=float(self.phase > LINK), learning_rate=rate)

    def finish_epoch(self, epoch: EpochEnd[DefaultNetwork]) -> TraceRow:
        name, moves = PHASES[self.phase], Counter[str]()
        self.round_loss += (sum(epoch.losses.values()) - epoch.losses["amortisation"]) / self.round_epochs
        if (epoch.done + 1) % self.round_epochs == 0:
            self._finish_round(epoch, moves)
            self.last_loss, self.round_loss = self.round_loss, 0.0
        row = {
            "phase": name,
            "topics": len(epoch.network.decoder.topics),
            "alpha": epoch.network.posterior.alpha.item(),
        }
        return row | {move: moves[move] for move in ("births", "merges", "deletions")}

    def _finish_round(self, epoch: EpochEnd[DefaultNetwork], moves: Counter[str]) -> None:
        settings, controls = self.settings, self.controls()
        self.rounds += 1
        if self.phase in (FIT, SHAPE):
            explained = max(self.unigram_loss - epoch.losses["reconstruction"], _LEAST_EXPLAINED)
            tolerance = settings.fit_tolerance if self.phase == FIT else settings.shape_tolerance
            level = self.last_loss - self.round_loss < tolerance * explained
            if (self.rounds > settings.least_rounds and level) or self._is_late(epoch):
                self._next_phase()
        if self.phase == SIZE and (self._resize(epoch, moves) or self._is_late(epoch)):
            if settings.structure != "flat":
                propose_parents(settings, epoch, self.controls())
            self._next_phase()
            controls = self.controls()
        if self.phase == LINK and (self.rounds >= settings.link_rounds or self._is_late(epoch)):
            fix_parents(epoch, controls)
            self._next_phase()
            self._remove(epoch, moves)
            moves["merges"] += drop_idle_parents(epoch)

    def _resize(self, epoch: EpochEnd[DefaultNetwork], moves: Counter[str]) -> bool:
        """Remove topics until few go; then propose new ones, for as long as many of those stay. True at the end."""
        settings, self.cut_short = self.settings, True
        before = len(epoch.network.decoder.topics)
        if self.rounds < self.next_judgement or self._remove(epoch, moves) > settings.quiet_share * before:
            return False
        self.cut_short, topics = False, len(epoch.network.decoder.topics)
        grew = topics > self.before_birth * (1 + settings.birth_share / 2)
        if grew and self.births < settings.most_births and not self._is_late(epoch, settings.birth_rounds + 1):
            moves["births"] = propose_topics(settings, epoch, self.documents(epoch.documents), self.controls())
            self.births, self.before_birth = self.births + 1, topics
            self.next_judgement = self.rounds + settings.birth_rounds
        return not moves["births"]

    def _remove(self, epoch: EpochEnd[DefaultNetwork], moves: Counter[str]) -> int:
        judges = hold_out(self.settings, epoch.documents, self.split_seed)[1]
        merges, deletions = remove_topics(self.settings, epoch, judges, self.controls())
        moves.update(merges=merges, deletions=deletions)
        return merges + deletions

    def _is_late(self, epoch: EpochEnd[DefaultNetwork], rounds_ahead: int = 0) -> bool:
        return (
            0 < self.settings.deadlines[self.phase] * self.length <= epoch.done + 1 + rounds_ahead * self.round_epochs
        )

    def _next_phase(self) -> None:
        self.phase, self.rounds = self.phase + 1, 0
