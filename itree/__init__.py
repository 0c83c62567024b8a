"""Data, scores and run folders shared by the engines `itree_samplers` and `nfntm`."""

from typing import TYPE_CHECKING

from itree.errors import InputError
from itree.lazy import lazy_exports

if TYPE_CHECKING:
    from itree.data.corpus import Corpus
    from itree.data.corpus_reader import read_corpus
    from itree.data.treebank import Treebank
    from itree.data.treebank_reader import read_treebank
    from itree.forest import TopicForest
    from itree.metrics.hierarchy import forest_scores
    from itree.metrics.tagging import tagging_scores

__all__ = [
    "Corpus",
    "InputError",
    "TopicForest",
    "Treebank",
    "forest_scores",
    "read_corpus",
    "read_treebank",
    "tagging_scores",
]

__getattr__ = lazy_exports(
    __name__,
    {
        "Corpus": ".data.corpus",
        "read_corpus": ".data.corpus_reader",
        "TopicForest": ".forest",
        "forest_scores": ".metrics.hierarchy",
        "Treebank": ".data.treebank",
        "read_treebank": ".data.treebank_reader",
        "tagging_scores": ".metrics.tagging",
    },
)
