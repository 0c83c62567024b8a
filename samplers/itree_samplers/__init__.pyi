from .topics.estimator import HLDA, NestedHDP
from .tree.estimator import InfiniteTree

__all__ = ["HLDA", "InfiniteTree", "NestedHDP"]
