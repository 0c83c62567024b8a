"""`NFNTM`, the Python interface."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from itree.data.documents import Documents
from itree.data.files import PathLike
from itree.data.tables import Column, TextColumns
from itree.errors import InputError, check_number
from itree.estimators.base import keep_arguments
from itree.estimators.topics import TopicModel
from itree.topics.applying import read_new
from itree.training.seeds import resolve_seed
from nfntm import distributed


class NFNTM(TopicModel):
    """Learns a forest of topics from texts or word counts.

    The parameters are the options of `nfntm train`; None means the preset's value. After `fit`:

    - `forest_`: the `TopicForest`;
    - `doc_topics_`: the training documents' topic weights;
    - `trace_`: a dictionary an epoch, as in `trace.csv`;
    - `metrics_`: the contents of `metrics.json`.
    """

    model_name = "nfntm"
    device: str
    workers: int | None
    scheduler: str | None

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
        passages: str | int = "auto",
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
        keep_arguments(locals())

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
        seed, blocks = resolve_seed(random_state), list[np.ndarray]()
        for block, embeddings in read_new(self.result_, self.new_stream(documents), document_embeddings):
            drawn = self.result_.weigh.draws(block.counts, embeddings, draws, seed + len(blocks))
            means = block.cuts and block.cuts.means(block.counts.sum(1) > 0)
            blocks.append(drawn if means is None else np.array([means @ each for each in drawn]))
        return np.concatenate(blocks, axis=1)
