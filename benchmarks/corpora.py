"""The public corpora by name, and what makes a forest sound."""

from functools import cache
from statistics import median
from typing import Any

from benchmarks.common import data_path
from itree import Corpus, read_corpus
from itree_samplers import NestedHDP
from nfntm import NFNTM

ENGINES = {"`itree-topics`": NestedHDP, "`nfntm`": NFNTM}

# Each folder's test file and vocabulary.
_COUNTED = {
    "reuters": ("test.feat", "data.vocab"),
    "20news-srivastava": ("test.feat.gz", "vocab.new"),
    "20news-miao": ("test.feat.gz", "vocab.new"),
    "20news-v20000": ("test.feat.gz", "vocab.txt"),
}
TEXTS = {"bbc": "bbc", "sotu": "sotu/passages.csv.gz"}
COLUMNS = ("Topics", "NPMI", "TU", "CLNPMI", "Perplexity", "Not sound")
# Of tomotopy's LDA with 76 topics.
LDA_PERPLEXITY = {"reuters": 298, "20news-srivastava": 714}


@cache
def splits(name: str) -> tuple[Corpus, Corpus]:
    """The training and the test documents."""
    folder, (test, vocabulary) = data_path(f"corpora/{name}"), _COUNTED[name]
    names = folder / "label_names.txt"
    options = {"vocabulary": folder / vocabulary, "label_names": names if names.exists() else None}
    return read_corpus(folder / "train.feat.gz", **options), read_corpus(folder / test, **options)


@cache
def texts(name: str) -> Corpus:
    return read_corpus(data_path(f"corpora/{TEXTS.get(name, name)}"))


def changed(kind: Any, seed: int = 0, **changes: Any) -> Any:
    """A model with other values for any of its settings, also those that are no options."""

    class Changed(kind):
        def get_params(self, deep: bool = True) -> dict[str, Any]:
            return super().get_params(deep) | changes

    return Changed(random_state=seed)


def flaws(scores: dict[str, Any], corpus: str) -> list[str]:
    """The conditions of a sound forest that these scores break."""
    value = {name: float("nan") if score is None else score for name, score in scores.items()}
    holds = {
        "topics": 40 <= value["topics"] <= 150,
        "depth": value["depth"] >= 3,
        "with_parent": value["with_parent"] >= 0.6,
        "clones": value["clones"] <= 0.05,
        "child_more_specific": value["child_more_specific"] >= 0.85,
        "affinity": value["affinity_child"] >= 1.5 * value["affinity_non_child"],
        "trees": value["trees"] >= 2,
        "weak_edges": value["weak_edges"] <= 0.15,
        "top_word_mass": value["top_word_mass"] >= 0.1,
        "largest_share": value["largest_share"] <= 0.3,
        "perplexity": value["perplexity"] <= 1.35 * LDA_PERPLEXITY.get(corpus, float("inf")),
    }
    return [name for name, held in holds.items() if not held]


def cells(runs: list[dict[str, Any]], corpus: str) -> list[str]:
    """The `COLUMNS` of some seeds: median scores, and the conditions that any seed breaks."""
    middle = [median(run[name] or 0 for run in runs) for name in ("topics", "npmi", "tu", "clnpmi", "perplexity")]
    broken = sorted({flaw for run in runs for flaw in flaws(run, corpus)})
    verdict = "flat" if runs[0]["depth"] == 1 else ", ".join(broken) or "–"
    return [f"{value:.{0 if value > 1 else 3}f}" if value else "–" for value in middle] + [verdict]
