"""`NFNTM`, the Python interface."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy import sparse

from itree.data.documents import Documents
from itree.data.embeddings import source_name
from itree.data.files import PathLike
from itree.data.tables import Column, TextColumns
from itree.errors import InputError, check_number
from itree.estimators.study import TopicModel
from itree.topics.embedding import fitting_embeddings
from itree.training.seeds import resolve_seed
from nfntm import distributed
from nfntm.default.engine import DefaultEngine
from nfntm.default.settings import DefaultSettings
from nfntm.devices import check_device
from nfntm.engine import NeuralEngine
from nfntm.paper.engine import PaperEngine
from nfntm.presets import resolve_settings


class NFNTM(TopicModel):
    """Learns a forest of topics from texts or word counts.

    The parameters are the options of `nfntm train`; None means the preset's value. After `fit`:

    - `forest_`: the `TopicForest`;
    - `doc_topics_`: the training documents' topic weights;
    - `trace_`: a dictionary an epoch, as in `trace.csv`;
    - `metrics_`: the contents of `metrics.json`.
    """

    device: str

    def __init__(
        self,
        *,
        preset: str = "default",
        epochs: int | None = None,
        batch_size: int | None = None,
        learning_rate: float | None = None,
        max_topics: int | None = None,
        depth: int | None = None,
        leaves: int | None = None,
        concentration: float | None = None,
        posterior: str | None = None,
        structure: str | None = None,
        embeddings: PathLike = "corpus",
        document_embeddings: PathLike | np.ndarray | None = None,
        codebook: Any = None,
        language: str = "auto",
        tokenized: bool = False,
        min_df: int | None = None,
        max_df: float | None = None,
        max_words: int = 5000,
        stop_words: PathLike | Sequence[str] | None = None,
        keep_words: PathLike | Sequence[str] | None = None,
        phrases: bool | None = None,
        lemmas: bool | None = None,
        keep_repeats: bool = False,
        text_column: TextColumns = None,
        id_column: Column = None,
        date_column: Column = None,
        group_column: Column | Sequence[Column] = None,
        cluster_column: Column = None,
        show_column: Column | Sequence[Column] = None,
        period: str | None = None,
        day_first: bool | None = None,
        no_texts: bool = False,
        device: str = "cpu",
        chains: int | None = None,
        workers: int | None = None,
        scheduler: str | None = None,
        random_state: int | None = None,
    ) -> None:
        self._keep(locals())

    def fit(
        self,
        documents: Documents,
        y: object = None,
        *,
        vocabulary: Sequence[str] | None = None,
        text_column: TextColumns = None,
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
                distributed.follow(device)
                return self
            return super().fit(
                documents,
                y,
                vocabulary=vocabulary,
                text_column=text_column,
                test=test,
                run=run,
                resume=resume,
                overwrite=overwrite,
                progress=progress,
            )

    fit.__doc__ = (
        f"{TopicModel.fit.__doc__}\n        Under torchrun, only the first process ends with a fitted model.\n"
    )

    def sample_weights(
        self,
        documents: Documents,
        draws: int = 100,
        *,
        document_embeddings: Any = None,
        random_state: int | None = None,
    ) -> np.ndarray:
        """Draws from each document's variational posterior, as (draws, documents, topics).

        `transform` gives its centre. The topics are held fixed, and the true posterior is wider.
        """
        check_number("draws", draws, 1, whole=True)
        reads, seed = list(self._read(documents, document_embeddings)), resolve_seed(random_state)
        counts = sparse.vstack([read.counts for read in reads], format="csr")
        embedded = [read.embeddings for read in reads if read.embeddings is not None]
        embeddings = np.vstack(embedded) if embedded else None
        return self._weigh.draws(counts, embeddings, draws, seed)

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
        sources = {
            "embeddings": _word_vectors_name(values["embeddings"]),
            "document_embeddings": source_name(values.get("document_embeddings")),
        }
        settings: Any = resolve_settings(**{**values, **sources})
        if settings.preset == "paper":
            return PaperEngine(settings, self.device, DefaultEngine(DefaultSettings(), self.device))
        if settings.document_embeddings is None:
            # Word vectors that the user gives take the place of ours.
            traits = values if settings.embeddings == "corpus" else {**values, "english_texts": False}
            settings = replace(settings, document_embeddings=fitting_embeddings(traits))
        return DefaultEngine(settings, self.device)


def _word_vectors_name(source: PathLike) -> str:
    """A file or a folder is named so that it is found from any working directory."""
    path = Path(source).expanduser()
    return str(path.resolve()) if source not in ("corpus", "random") and path.exists() else os.fspath(source)
