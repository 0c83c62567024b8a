"""The one place where `itree` reaches an engine, by name and only when it is needed."""

from importlib import import_module
from typing import Any

MODELS = {
    "infinite-tree": ("itree_samplers", "InfiniteTree"),
    "nested-hdp": ("itree_samplers", "NestedHDP"),
    "hlda": ("itree_samplers", "HLDA"),
    "nfntm": ("nfntm", "NFNTM"),
}


def model_class(name: str) -> Any:
    package, attribute = MODELS[name]
    return getattr(import_module(package), attribute)
