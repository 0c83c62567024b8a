"""`NFNTM`, the Python interface."""

import logging
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

import numpy as np

from itree import TopicForest
from itree.data.files import PathLike
from itree.runs.topic_model import Arrays, TopicModel, chosen
from nfntm.devices import check_device
from nfntm.inference import Inference
from nfntm.phases import Phases
from nfntm.settings import Settings, resolve_settings
from nfntm.start import restore_network, start_network
from nfntm.training import Trainer

# A forest with this share of `max_topics` may have wanted more.
FULL_SHARE = 0.9

_log = logging.getLogger(__name__)


class NFNTM(TopicModel):
    """Learns a forest of topics from texts or word counts.

    The parameters are the options of `nfntm train`; None means the preset's value. After `fit`:

    - `forest_`: the `TopicForest`;
    - `doc_topics_`: the training documents' topic weights;
    - `trace_`: a dictionary an epoch, as in `trace.csv`;
    - `metrics_`: the contents of `metrics.json`.
    """

    _engine, _library = "nfntm", "torch"

    def __init__(
        self,
        *,
        preset: str = "default",
        epochs: int | None = None,
        batch_size: int | None = None,
        learning_rate: float | None = None,
        max_topics: int | None = None,
        concentration: float | None = None,
        npmi_terms: bool | None = None,
        posterior: str | None = None,
        structure: str | None = None,
        embeddings: PathLike = "corpus",
        language: str = "auto",
        tokenized: bool = False,
        min_df: int | None = None,
        max_df: float | None = None,
        max_words: int = 5000,
        device: str = "cpu",
        random_state: int | None = None,
    ) -> None:
        self.preset = preset
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.max_topics = max_topics
        self.concentration = concentration
        self.npmi_terms = npmi_terms
        self.posterior = posterior
        self.structure = structure
        self.embeddings = embeddings
        self.language = language
        self.tokenized = tokenized
        self.min_df = min_df
        self.max_df = max_df
        self.max_words = max_words
        self.device = device
        self.random_state = random_state

    @classmethod
    def load(cls, run: PathLike, *, device: str = "cpu") -> Self:
        """Open a finished run on `device`, whichever it was trained on."""
        return cls._load(Path(run), device=device)

    def _settings(self) -> Settings:
        check_device(self.device)
        return resolve_settings(**chosen(Settings, self.get_params() | {"embeddings": os.fspath(self.embeddings)}))

    def _chain(self, settings: Settings, counts: Any, words: list[str], seed: int, stored: Arrays | None) -> Trainer:
        start = start_network(settings, counts, words, seed) if stored is None else restore_network(settings, stored)
        trainer = Trainer(*start, counts, settings, seed, check_device(self.device))
        trainer.restore_optimizer(stored or {})
        return trainer

    def _until(self, settings: Settings, chain: Trainer) -> int | Callable[[], bool]:
        return settings.epochs or (lambda: chain.schedule.finished)

    def _read_forest(self, chain: Trainer, counts: Any, words: list[str]) -> tuple[TopicForest, dict[str, Any]]:
        forest, sticks = self._restore_inference().forest(counts, words)
        truncated = len(forest) >= FULL_SHARE * chain.settings.max_topics
        if truncated:
            _log.warning(
                f"{len(forest)} topics nearly fill the truncation of {chain.settings.max_topics}, "
                "so the data may hold more; raise --max-topics"
            )
        if isinstance(chain.schedule, Phases) and chain.schedule.hurried:
            _log.warning("The epochs ran out while topics were still merging; give more --epochs, or none")
        return forest, {"truncated": truncated, "sticks": sticks.tolist()}

    def _restore_inference(self) -> Inference:
        settings = Settings(**chosen(Settings, self._manifest["settings"]))
        network, schedule = restore_network(settings, self._arrays)
        return Inference(network, schedule.stage(len(self.trace_) - 1), settings.preset, check_device(self.device))

    def _prepare_inference(self) -> None:
        self._inference, self._sticks = self._restore_inference(), np.array(self.metrics_["sticks"])

    def _doc_topics(self, counts: Any) -> np.ndarray:
        return self._inference.doc_topics(counts, self._sticks)
