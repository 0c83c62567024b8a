from .checks import check_emission
from .topics.estimator import HLDA, NestedHDP
from .tree.emissions.items import Emission
from .tree.estimator import InfiniteTree

__all__ = ["HLDA", "Emission", "InfiniteTree", "NestedHDP", "check_emission"]
