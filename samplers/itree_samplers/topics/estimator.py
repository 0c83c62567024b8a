"""`NestedHDP` and `HLDA`, the Python interface."""

from collections.abc import Mapping
from typing import Any, ClassVar

from itree import InputError
from itree.engines import MODELS
from itree.estimators.topics import TopicEstimator
from itree.settings import chosen
from itree_samplers.topics.hlda.engine import HLDAEngine
from itree_samplers.topics.nested.engine import NestedEngine
from itree_samplers.topics.settings import Settings, resolve_settings


class _TopicSampler(TopicEstimator):
    _model: ClassVar[str]
    _engine_class: ClassVar[type[NestedEngine] | type[HLDAEngine]]

    def __init__(
        self,
        *,
        depth: int = 3,
        sweeps: int = 400,
        eta: float | None = None,
        alpha: float | None = None,
        gamma: float | None = None,
        initial_topics: int | None = None,
        language: str = "auto",
        tokenized: bool = False,
        min_df: int | None = None,
        max_df: float | None = None,
        max_words: int = 5000,
        chains: int | None = None,
        workers: int | None = None,
        scheduler: str | None = None,
        random_state: int | None = None,
    ) -> None:
        self.depth = depth
        self.sweeps = sweeps
        self.eta = eta
        self.alpha = alpha
        self.gamma = gamma
        self.initial_topics = initial_topics
        self.language = language
        self.tokenized = tokenized
        self.min_df = min_df
        self.max_df = max_df
        self.max_words = max_words
        self.chains = chains
        self.workers = workers
        self.scheduler = scheduler
        self.random_state = random_state

    def _new_engine(self, values: Mapping[str, Any]) -> NestedEngine | HLDAEngine:
        given = {"model": self._model} | chosen(Settings, values)
        if (model := given["model"]) != self._model:
            raise InputError(f"the run's model is {model}; open it with {MODELS[model].estimator} or --model {model}")
        return self._engine_class(resolve_settings(values.get("vocabulary_size", 1), **given))


class NestedHDP(_TopicSampler):
    """Samples a forest of topics, on several of whose branches a document may draw. Depth 1 is the flat HDP.

    The parameters are the options of `itree-topics train`. After `fit` it has `NFNTM`'s attributes: `forest_`,
    `doc_topics_`, `trace_` and `metrics_`.
    """

    _model, _engine_class = "nested-hdp", NestedEngine


class HLDA(_TopicSampler):
    """Samples a tree of topics, in which a document takes one path. Otherwise it is used as `NestedHDP` is."""

    _model, _engine_class = "hlda", HLDAEngine
