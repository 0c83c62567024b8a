"""`NFNTM`, the Python interface."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from itree.data.documents import Documents, as_corpus
from itree.data.files import PathLike
from itree.errors import InputError, check_number
from itree.estimators.topics import TopicEstimator
from itree.training.seeds import resolve_seed
from nfntm import distributed
from nfntm.devices import check_device
from nfntm.engine import NeuralEngine
from nfntm.presets import resolve_settings
from nfntm.training import follow


class NFNTM(TopicEstimator):
    """Learns a forest of topics from texts or word counts.

    The parameters are the options of `nfntm train`; None means the preset's value. After `fit`:

    - `forest_`: the `TopicForest`;
    - `doc_topics_`: the training documents' topic weights;
    - `trace_`: a dictionary an epoch, as in `trace.csv`;
    - `metrics_`: the contents of `metrics.json`.
    """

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

    def fit(
        self,
        documents: Documents,
        y: object = None,
        *,
        vocabulary: Sequence[str] | None = None,
        test: Documents | None = None,
        run: PathLike | None = None,
        resume: bool = False,
        overwrite: bool = False,
        progress: bool = False,
    ) -> Self:
        device = distributed.own_device(self.device)
        if distributed.is_launched() and (self.workers or self.scheduler):
            raise InputError("torchrun supplies the processes; leave out --workers and --scheduler")
        with distributed.process_group(device):
            if distributed.is_follower():
                follow(device)
                return self
            return super().fit(
                documents,
                y,
                vocabulary=vocabulary,
                test=test,
                run=run,
                resume=resume,
                overwrite=overwrite,
                progress=progress,
            )

    fit.__doc__ = (
        f"{TopicEstimator.fit.__doc__}\n        Under torchrun, only the first process ends with a fitted model.\n"
    )

    def sample_weights(self, documents: Documents, draws: int = 100, *, random_state: int | None = None) -> np.ndarray:
        """Draws from each document's variational posterior, as (draws, documents, topics).

        `transform` gives its centre. The topics are held fixed, and the true posterior is wider.
        """
        check_number("draws", draws, 1, whole=True)
        counts, seed = self._count(as_corpus(documents)), resolve_seed(random_state, None)
        weights = self._inference.draws(counts, self._fitted.attributes["forest_"]._nodes, draws, seed)
        return weights / weights.sum(2, keepdims=True)

    @classmethod
    def load(cls, run: PathLike, *, device: str = "cpu") -> Self:
        """Open a finished run on `device`, whichever it was trained on."""
        return cls._load(Path(run), device=device)

    def _workers(self) -> int | None:
        """Chains take turns on a GPU, and under torchrun."""
        shared = self.device != "cpu" or distributed.is_launched()
        return 1 if shared and self.workers is None and not self.scheduler else self.workers

    def _new_engine(self, values: Mapping[str, Any]) -> NeuralEngine:
        check_device(self.device)
        return NeuralEngine(resolve_settings(**{**values, "embeddings": os.fspath(values["embeddings"])}), self.device)
