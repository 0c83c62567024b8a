"""Data, scores and run folders shared by the engines `itree_samplers` and `nfntm`."""

from typing import TYPE_CHECKING

from itree.errors import InputError
from itree.lazy import lazy_exports

if TYPE_CHECKING:
    from itree.comparison.comparison import Comparison
    from itree.data.corpus import Corpus
    from itree.data.corpus_reader import read_corpus
    from itree.data.treebank import Treebank
    from itree.data.treebank_reader import read_treebank
    from itree.forest import TopicForest
    from itree.metrics.attachment import attachment_scores
    from itree.metrics.hierarchy import forest_scores
    from itree.metrics.tagging import tagging_scores
    from itree.parsing.parser import Parser
    from itree.report.reading import read_report
    from itree.report.report import Report

__all__ = [
    "Comparison",
    "Corpus",
    "InputError",
    "Parser",
    "Report",
    "TopicForest",
    "Treebank",
    "attachment_scores",
    "forest_scores",
    "read_corpus",
    "read_report",
    "read_treebank",
    "tagging_scores",
]

__getattr__ = lazy_exports(
    __name__,
    {
        "Comparison": ".comparison.comparison",
        "Report": ".report.report",
        "read_report": ".report.reading",
        "Corpus": ".data.corpus",
        "read_corpus": ".data.corpus_reader",
        "Parser": ".parsing.parser",
        "attachment_scores": ".metrics.attachment",
        "TopicForest": ".forest",
        "forest_scores": ".metrics.hierarchy",
        "Treebank": ".data.treebank",
        "read_treebank": ".data.treebank_reader",
        "tagging_scores": ".metrics.tagging",
    },
)
