"""Gibbs samplers for hierarchical Dirichlet process models."""

from typing import TYPE_CHECKING

from itree.lazy import lazy_exports

if TYPE_CHECKING:
    from itree_samplers.tree.estimator import InfiniteTree

__all__ = ["InfiniteTree"]

__getattr__ = lazy_exports(__name__, {"InfiniteTree": ".tree.estimator"})
