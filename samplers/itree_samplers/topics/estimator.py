"""`NestedHDP` and `HLDA`, the Python interface."""

from typing import Any, ClassVar

import numpy as np

from itree import InputError, TopicForest
from itree.forest import arrange
from itree.runs.folder import Arrays, Checkpoint
from itree.runs.topic_model import TopicModel, chosen
from itree_samplers.topics.chains import HLDAChain, NestedChain
from itree_samplers.topics.settings import Settings, resolve_settings
from itree_samplers.topics.tokens import as_tokens, word_distributions

# A sample always holds passing topics of a few tokens. The forest leaves out the smallest, up to these shares of the
# tokens in all and for each.
LEFT_OUT, SMALL = 0.05, 0.003


class _TopicSampler(TopicModel):
    _engine, _library, _total = "itree-topics", "numba", "sweeps"
    _model: ClassVar[str]
    _kind: ClassVar[type[NestedChain] | type[HLDAChain]]

    def __init__(
        self,
        *,
        depth: int = 3,
        sweeps: int = 400,
        eta: float | None = None,
        alpha: float | None = None,
        gamma: float | None = None,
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
        self.language = language
        self.tokenized = tokenized
        self.min_df = min_df
        self.max_df = max_df
        self.max_words = max_words
        self.chains = chains
        self.workers = workers
        self.scheduler = scheduler
        self.random_state = random_state

    def _settings(self) -> Settings:
        return resolve_settings(model=self._model, **chosen(Settings, self.get_params()))

    def _for_vocabulary(self, settings: Settings, size: int) -> Settings:
        return settings.for_vocabulary(size)

    def _chain(self, settings: Settings, counts: Any, words: list[str], seed: int, stored: Arrays | None) -> Any:
        return self._kind(as_tokens(counts), settings, seed, stored)

    def _read_forest(self, checkpoint: Checkpoint, counts: Any, words: list[str]) -> tuple[TopicForest, dict[str, Any]]:
        eta = self._manifest["settings"]["eta"]
        word_node, parent = checkpoint.arrays["word_node"], checkpoint.arrays["parent"].tolist()
        phi, mass = word_distributions(word_node, eta).T.astype(np.float32), word_node.sum(0) + 1e-9
        first = int(self._kind is NestedChain and len(parent) > 1)  # its node 0 is no topic, unless there is no other
        by_size = first + np.argsort(mass[first:], kind="stable")
        shares = mass[by_size] / mass[by_size].sum()
        kept = by_size[(shares.cumsum() > LEFT_OUT) | (shares > SMALL)]
        nodes, parents = arrange([None, *parent[1:]], mass, kept)
        background = phi[0] if first and word_node[:, 0].any() else None
        forest = TopicForest(phi[nodes], words, parents, weights=mass[nodes] / mass[nodes].sum(), background=background)
        return forest, {"log_joint": checkpoint.trace[-1]["log_joint"], "nodes": nodes.tolist()}

    def _prepare_inference(self) -> None:
        self._trained = Settings(**chosen(Settings, self._manifest["settings"]))
        if self._trained.model != self._model:
            raise InputError(
                f"the run's model is {self._trained.model}; open it with {ESTIMATORS[self._trained.model].__name__}"
            )

    def _doc_topics(self, counts: Any) -> np.ndarray:
        return self._kind.node_weights(self._best.arrays, self._trained, counts)[:, self.metrics_["nodes"]]


class NestedHDP(_TopicSampler):
    """Samples a forest of topics, on several of whose branches a document may draw. Depth 1 is the flat HDP.

    The parameters are the options of `itree-topics train`. After `fit` it has `NFNTM`'s attributes: `forest_`,
    `doc_topics_`, `trace_` and `metrics_`.
    """

    _model, _kind = "nested-hdp", NestedChain


class HLDA(_TopicSampler):
    """Samples a tree of topics, in which a document takes one path. Otherwise it is used as `NestedHDP` is."""

    _model, _kind = "hlda", HLDAChain


ESTIMATORS: dict[str, type[_TopicSampler]] = {"nested-hdp": NestedHDP, "hlda": HLDA}
