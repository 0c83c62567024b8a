"""`NFNTM`, the Python interface."""

import os
from pathlib import Path
from typing import Any, Self

import numpy as np

from itree import InputError, TopicForest
from itree.data.files import PathLike
from itree.runs.documents import Documents
from itree.runs.folder import Arrays, Checkpoint
from itree.runs.topic_model import TopicModel, chosen
from nfntm import distributed
from nfntm.devices import check_device
from nfntm.inference import Inference
from nfntm.phases import Phases
from nfntm.schedules import Schedule
from nfntm.settings import Settings, resolve_settings
from nfntm.start import restore_network, start_network
from nfntm.training import Trainer, follow

# A forest with this share of `max_topics` may have wanted more.
FULL_SHARE = 0.9


class NFNTM(TopicModel):
    """Learns a forest of topics from texts or word counts.

    The parameters are the options of `nfntm train`; None means the preset's value. After `fit`:

    - `forest_`: the `TopicForest`;
    - `doc_topics_`: the training documents' topic weights;
    - `trace_`: a dictionary an epoch, as in `trace.csv`;
    - `metrics_`: the contents of `metrics.json`.
    """

    _engine, _library, _total = "nfntm", "torch", "epochs"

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
        chains: int | None = None,
        workers: int | None = None,
        scheduler: str | None = None,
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
        self.chains = chains
        self.workers = workers
        self.scheduler = scheduler
        self.random_state = random_state

    def fit(self, documents: Documents, y: object = None, **options: Any) -> Self:
        device = distributed.own_device(self.device)
        if distributed.is_launched() and (self.workers or self.scheduler):
            raise InputError("torchrun supplies the processes; leave out --workers and --scheduler")
        with distributed.process_group(device):
            if distributed.is_follower():
                follow(device)
                return self
            return super().fit(documents, y, **options)

    fit.__doc__ = (
        f"{TopicModel.fit.__doc__}\n        Under torchrun, only the first process ends with a fitted model.\n"
    )

    @classmethod
    def load(cls, run: PathLike, *, device: str = "cpu") -> Self:
        """Open a finished run on `device`, whichever it was trained on."""
        return cls._load(Path(run), device=device)

    def _settings(self) -> Settings:
        check_device(self.device)
        return resolve_settings(**chosen(Settings, self.get_params() | {"embeddings": os.fspath(self.embeddings)}))

    def _chain(self, settings: Settings, counts: Any, words: list[str], seed: int, stored: Arrays | None) -> Trainer:
        start = start_network(settings, counts, words, seed) if stored is None else restore_network(settings, stored)
        trainer = Trainer(*start, counts, settings, seed, distributed.own_device(self.device))
        trainer.restore_optimizer(stored or {})
        return trainer

    def _read_forest(self, checkpoint: Checkpoint, counts: Any, words: list[str]) -> tuple[TopicForest, dict[str, Any]]:
        inference, schedule = self._restore(checkpoint)
        forest, sticks = inference.forest(counts, words)
        limit, warnings = self._manifest["settings"]["max_topics"], []
        if truncated := len(forest) >= FULL_SHARE * limit:
            warnings.append(
                f"{len(forest)} topics nearly fill the truncation of {limit}, so the data may hold more; "
                "raise --max-topics."
            )
        if isinstance(schedule, Phases) and schedule.hurried:
            warnings.append("The epochs ran out while topics were still merging; give more --epochs, or none.")
        return forest, {"truncated": truncated, "sticks": sticks.tolist(), "warnings": warnings}

    def _restore(self, checkpoint: Checkpoint) -> tuple[Inference, Schedule]:
        settings = Settings(**chosen(Settings, self._manifest["settings"]))
        network, schedule = restore_network(settings, checkpoint.arrays)
        stage = schedule.stage(len(checkpoint.trace) - 1)
        return Inference(network, stage, settings.preset, distributed.own_device(self.device)), schedule

    def _prepare_inference(self) -> None:
        self._inference, self._sticks = self._restore(self._best)[0], np.array(self.metrics_["sticks"])

    def _doc_topics(self, counts: Any) -> np.ndarray:
        return self._inference.doc_topics(counts, self._sticks)
