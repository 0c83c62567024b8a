"""`NestedHDP` and `HLDA`, the Python interface."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas

from itree.data.documents import only_rows
from itree.data.files import PathLike
from itree.data.tables import Column, TextColumns
from itree.errors import InputError, check_choice
from itree.estimators.base import keep_arguments
from itree.estimators.topics import TopicModel
from itree.topics.applying import embedder_of
from itree.topics.documents.codebook import seeds_of
from itree.topics.engine import TrainingCounts
from itree_samplers.posterior import Posterior, draw_posterior
from itree_samplers.topics.settings import HLDASettings, NestedSettings
from itree_samplers.topics.tokens import as_tokens


class _TopicSampler(TopicModel):
    def __init__(
        self,
        *,
        depth: int | None = None,
        leaves: int | None = None,
        concentration: float | None = None,
        sweeps: int | None = None,
        eta: float | None = None,
        alpha: float | None = None,
        gamma: float | None = None,
        initial_topics: int | None = None,
        document_embeddings: Any = None,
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
        threads: int | None = None,
        shards: int | None = None,
        chains: int | None = None,
        workers: int | None = None,
        scheduler: str | None = None,
        random_state: int | None = None,
    ) -> None:
        keep_arguments(locals())

    def posterior(self, draws: int = 25, *, of: str = "documents", thinning: int = 2) -> Posterior:
        """Draws of the topic of each training document, or with `of="words"` of each word in it.

        Each chain goes on from its end, for `thinning` sweeps a draw. No edit applies to them.
        """
        check_choice("of", of, ("documents", "words"))
        run, stored = self.result_.run, self.result_.stored
        if any("update" in change for change in run.history):
            raise InputError("an updated run has no one posterior; draw from the run that it came from")
        if not stored.are_kept:
            raise InputError("the run does not keep its documents' words; train or resume it without --no-texts")
        ids = np.array([each for block in stored.given.passages for each in block.ids], object)
        sample, words = stored.sample(np.ones(len(ids), bool), len(ids))[1], self.forest_.vocabulary
        counts = only_rows(sample.counts, stored.learned_rows()) if run.engine.is_default else sample.counts
        data = TrainingCounts(counts, words, sample.embeddings)
        if codebook := list(stored.given.codebook):
            data = data._replace(
                seeds=seeds_of(codebook, words, embedder_of(self.result_) if stored.can_embed else None)
            )
        data = run.engine.prepared(data)
        rows, chains = run.engine.posterior_chains(data, run, of)
        items = pandas.DataFrame(index=pandas.Index(ids[rows], name="doc"))
        if of == "words":
            tokens = as_tokens(data.counts[rows])
            items = pandas.DataFrame({"doc": ids[rows][tokens.document], "word": np.array(words, object)[tokens.word]})
        return draw_posterior(chains, items, draws, thinning)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = True  # scikit-learn's only tag for input that must be whole numbers
        return tags


class NestedHDP(_TopicSampler):
    """Samples a forest of topics, whose leaves, parents and depth the documents decide.

    The parameters are the options of `itree-topics train`. After `fit` it has `NFNTM`'s attributes: `forest_`,
    `doc_topics_`, `trace_` and `metrics_`.
    """

    model_name = NestedSettings.model


class HLDA(_TopicSampler):
    """Samples a tree of topics, in which a document takes one path. Otherwise it is used as `NestedHDP` is."""

    model_name = HLDASettings.model
