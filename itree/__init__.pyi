from .comparison.comparison import Comparison
from .data.corpus import Corpus
from .data.corpus_reader import read_corpus
from .data.treebank import Treebank
from .data.treebank_reader import read_treebank
from .errors import InputError
from .metrics.attachment import attachment_scores
from .metrics.tagging import tagging_scores
from .parsing.parser import Parser
from .report.reading import read_report
from .report.report import Report
from .topics.forest.scores import forest_scores
from .topics.forest.topic_forest import TopicForest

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
