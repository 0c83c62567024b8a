"""Gibbs samplers for hierarchical Dirichlet process models."""

from typing import TYPE_CHECKING

from itree.lazy import lazy_exports

if TYPE_CHECKING:
    from itree_samplers.topics.estimator import HLDA, NestedHDP
    from itree_samplers.tree.estimator import InfiniteTree

__all__ = ["HLDA", "InfiniteTree", "NestedHDP"]

__getattr__ = lazy_exports(
    __name__, {"HLDA": ".topics.estimator", "InfiniteTree": ".tree.estimator", "NestedHDP": ".topics.estimator"}
)
