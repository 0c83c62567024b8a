"""`NestedHDP` and `HLDA`, the Python interface."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import pandas
from joblib import cpu_count

from itree.data.embeddings import source_name
from itree.data.files import PathLike
from itree.data.tables import Column, TextColumns
from itree.engines import MODELS
from itree.errors import InputError, check_choice, check_number
from itree.estimators.base import warn_of_unused
from itree.estimators.study import TopicModel
from itree.settings import chosen
from itree.topics.codebook import seeds_of
from itree.topics.embedding import fitting_embeddings
from itree.topics.engine import TrainingCounts
from itree.training.cluster import Cluster
from itree_samplers.posterior import Posterior, draw_posterior
from itree_samplers.topics.hlda.engine import HLDAEngine
from itree_samplers.topics.nested.engine import NestedEngine
from itree_samplers.topics.nested.words import Placement
from itree_samplers.topics.settings import HLDASettings, NestedSettings
from itree_samplers.topics.tokens import as_tokens

MAX_THREADS, MAX_SHARDS = 256, 1000
_USUAL_CHAINS = 4


class _TopicSampler(TopicModel):
    threads: int | None
    shards: int | None
    _model: ClassVar[str]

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
        self._keep(locals())

    def _new_engine(self, values: Mapping[str, Any]) -> NestedEngine | HLDAEngine:
        if (model := values.get("model", self._model)) != self._model:
            raise InputError(f"the run's model is {model}; open it with {MODELS[model].estimator} or --model {model}")
        if model == HLDASettings.model:
            return HLDAEngine(HLDASettings(**chosen(HLDASettings, values)))
        source = source_name(values.get("document_embeddings")) or fitting_embeddings(values)
        return NestedEngine(replace(NestedSettings(**chosen(NestedSettings, values)), document_embeddings=source))

    def posterior(self, draws: int = 25, *, of: str = "documents", thinning: int = 2) -> Posterior:
        """Draws of the topic of each training document, or with `of="words"` of each word in it.

        Each chain goes on from its end, for `thinning` sweeps a draw. No edit applies to them.
        """
        self._check_unchanged()
        check_choice("of", of, ("documents", "words"))
        run, stored = self._fitted.run, self._results.stored
        if any("update" in change for change in run.manifest.get("history", [])):
            raise InputError("an updated run has no one posterior; draw from the run that it came from")
        if not stored.are_kept:
            raise InputError("the run does not keep its documents' words; train or resume it without --no-texts")
        ids = np.array([each for block in stored.given.documents for each in block.ids], object)
        sample, words = stored.sample(np.ones(len(ids), bool), len(ids))[1], self.forest_.vocabulary
        data = TrainingCounts(sample.counts, words, sample.embeddings)
        if codebook := list(stored.given.codebook):
            data = data._replace(seeds=seeds_of(codebook, words, self._embedder(None) if stored.can_embed else None))
        engine: Any = run.engine
        data = engine.prepared(data)
        rows, chains = engine.posterior_chains(data, run, of)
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

    _model = NestedSettings.model

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("threads", self.threads, 1, MAX_THREADS, whole=True)
        check_number("shards", self.shards, 1, MAX_SHARDS, whole=True)
        if self.shards and not self.scheduler:
            raise InputError("--shards spreads a chain over Dask workers; give their --scheduler, or use --threads")

    def _usual_chains(self) -> int:
        return _USUAL_CHAINS

    def _workers(self) -> int | None:
        return 1 if self.shards else self.workers

    def _scheduler(self) -> str | None:
        return None if self.shards else self.scheduler

    @contextmanager
    def _placed(self, engine: NestedEngine) -> Iterator[NestedEngine]:
        """Words are sampled once the chains are done, so they have all the cores; on a cluster, one for each shard."""
        free = 1 if self.shards else cpu_count()
        with ExitStack() as exits:
            cluster = exits.enter_context(closing(Cluster(self.scheduler))) if self.shards and self.scheduler else None
            yield replace(engine, placement=Placement(self.threads or free, self.shards or 1, cluster))


class HLDA(_TopicSampler):
    """Samples a tree of topics, in which a document takes one path. Otherwise it is used as `NestedHDP` is."""

    _model = HLDASettings.model

    def _check_parameters(self) -> None:
        super()._check_parameters()
        warn_of_unused({name: "hLDA" for name in ("threads", "shards") if getattr(self, name)})
