"""The registry: the one place where `itree` reaches an engine's package, by name and only when it is needed."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any, NamedTuple

# What a run learns, as run.json records it.
CLASSES, TOPICS = "classes", "topics"


class Registered(NamedTuple):
    package: str
    estimator: str
    learns: str

    def load(self) -> Any:
        return getattr(import_module(self.package), self.estimator)


MODELS = {
    "infinite-tree": Registered("itree_samplers", "InfiniteTree", CLASSES),
    "nested-hdp": Registered("itree_samplers", "NestedHDP", TOPICS),
    "hlda": Registered("itree_samplers", "HLDA", TOPICS),
    "nfntm": Registered("nfntm", "NFNTM", TOPICS),
}


def children_of(settings: Mapping[str, Any]) -> Any:
    """The record of a word-class run's kind of children, which has its tagging rule. It loads no kernel."""
    return import_module("itree_samplers.tree.children").find_children(settings["children"], settings["sequence"])
