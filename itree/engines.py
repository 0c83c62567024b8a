"""The registry: the one place where `itree` reaches an engine's package, by name and only when it is needed."""

from collections.abc import Mapping
from importlib import import_module
from pkgutil import resolve_name
from typing import Any, NamedTuple

# What a run learns, as run.json records it.
CLASSES, TOPICS = "classes", "topics"


class Registered(NamedTuple):
    estimator: str  # the Python class, as `module:name`
    builder: str  # the function from parameters or stored settings to the engine, which it checks
    learns: str

    def load(self) -> Any:
        return resolve_name(self.estimator)

    def new_engine(self, values: Mapping[str, Any]) -> Any:
        return resolve_name(self.builder)(values)


MODELS = {
    "infinite-tree": Registered("itree_samplers:InfiniteTree", "itree_samplers.tree.engine:new_engine", CLASSES),
    "nested-hdp": Registered("itree_samplers:NestedHDP", "itree_samplers.topics.engines:new_nested", TOPICS),
    "hlda": Registered("itree_samplers:HLDA", "itree_samplers.topics.engines:new_hlda", TOPICS),
    "nfntm": Registered("nfntm:NFNTM", "nfntm.engines:new_engine", TOPICS),
}


def model_of(manifest: Mapping[str, Any]) -> Registered:
    if manifest["learns"] == CLASSES:
        return MODELS["infinite-tree"]
    return MODELS[manifest["settings"].get("model", manifest["engine"])]


def children_of(settings: Mapping[str, Any]) -> Any:
    """The record of a word-class run's kind of children, which has its tagging rule. It loads no kernel."""
    return import_module("itree_samplers.tree.children").find_children(settings["children"], settings["sequence"])
