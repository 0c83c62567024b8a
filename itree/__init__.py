"""Data, scores and run folders shared by the engines `itree_samplers` and `nfntm`."""

from typing import TYPE_CHECKING

from itree.errors import InputError
from itree.lazy import lazy_exports

if TYPE_CHECKING:
    from itree.data.treebank import Treebank
    from itree.data.treebank_reader import read_treebank
    from itree.metrics.tagging import tagging_scores

__all__ = ["InputError", "Treebank", "read_treebank", "tagging_scores"]

__getattr__ = lazy_exports(
    __name__,
    {"Treebank": ".data.treebank", "read_treebank": ".data.treebank_reader", "tagging_scores": ".metrics.tagging"},
)
