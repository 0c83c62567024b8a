"""Forests against the hierarchies that people gave five corpora: `python -m benchmarks.hierarchies [PART...]`.

MiniLM's embeddings take long to make, so they are kept in `runs/benchmarks/`.
"""

import re
import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_mutual_info_score as ami
from threadpoolctl import threadpool_limits

from benchmarks.common import data_path, print_header, print_row
from benchmarks.corpora import ENGINES, changed, texts
from itree import Corpus, read_corpus
from itree.data.embeddings import Embedder
from itree.data.english_vectors import embed_english
from itree.topics.documents.weights import main_topics
from itree.topics.model.places import from_mean
from itree_samplers import NestedHDP
from nfntm import NFNTM
from tests.planted import clades, plant_with_weights, trees

CORPORA = ("articles", "messages", "reviews", "tasks", "intents")
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
ABLATIONS: dict[str, dict[str, Any]] = {
    "the default": {},
    "the encoder is not trained": {"encoder_rate": 0.0},
    "the sticks are not trained": {"stick_rate": 0.0},
    "the attention is not trained": {"attention_rate": 0.0},
    "`--structure random`": {"structure": "random"},
    "`--structure flat`": {"structure": "flat"},
    "`--epochs 1`": {"epochs": 1},
    "no English vectors": {"document_embeddings": "none"},
}


class Found(NamedTuple):
    """Each document's topic when the forest is cut at each of its first three levels, and last at its leaves."""

    cuts: list[np.ndarray]
    model: Any = None

    @property
    def leaves(self) -> np.ndarray:
        return self.cuts[-1]

    def scores(self, fine: np.ndarray, coarse: np.ndarray) -> list[float]:
        """The fine and the coarse labels against their best cuts, and the coarse ones against the roots."""
        by_cut = np.array([[ami(labels, cut) for cut in self.cuts] for labels in (fine, coarse)])
        return [*by_cut.max(1), by_cut[1, 0]]


@cache
def labelled(name: str) -> tuple[Corpus, np.ndarray, np.ndarray]:
    """With its fine and coarse labels."""
    if name == "10kgnad-de":
        corpus = read_corpus(data_path(f"corpora/{name}/test.csv.gz"), quote_char="'", header=False, label_column=1)
    else:
        corpus = (
            texts(name) if name == "bbc" else read_corpus(data_path(f"hierarchies/{name}.csv.gz"), text_column="text")
        )
    fine, coarse = (np.array(corpus.columns.get(column, corpus.labels)) for column in ("fine", "coarse"))
    return Corpus(corpus.ids, corpus.texts), fine, coarse


def minilm(name: str) -> np.ndarray:
    path = Path(f"runs/benchmarks/{name}.minilm.npy")
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, Embedder(MINILM)(labelled(name)[0]))
    return np.load(path)


def paths(model: Any, weights: np.ndarray) -> Found:
    topics, levels = main_topics(model.forest_, weights)[0], np.array(model.forest_.levels())
    cuts = ((model.forest_.lineage() * np.where(levels <= level, levels, 0)).argmax(1) for level in (1, 2, 3))
    return Found([*(cut[topics] for cut in cuts), topics], model)


@cache
def fit(kind: Any, name: str, seed: int = 0, rows: int | None = None, **changes: Any) -> Found:
    model = changed(kind, seed, **changes).set_params(chains=changes.get("chains"))
    return paths(model, model.fit(labelled(name)[0].texts[:rows]).doc_topics_)


def fit_with_minilm(kind: Any, name: str) -> Found:
    model = kind(document_embeddings=minilm(name), random_state=0).fit(labelled(name)[0])
    return paths(model, model.doc_topics_)


def _with_ward(name: str, topics: np.ndarray, centres: np.ndarray) -> Found:
    return Found([fcluster(linkage(centres, "ward"), len(set(labelled(name)[2])), "maxclust")[topics], topics])


def fit_k_means(name: str) -> Found:
    corpus, fine, _ = labelled(name)
    model = KMeans(len(set(fine)), n_init=3, random_state=0).fit(from_mean(embed_english(corpus.texts)))
    return _with_ward(name, model.labels_, model.cluster_centers_)


def fit_bertopic(name: str) -> Found:
    """With its default settings, a seed, and its outliers reassigned."""
    from bertopic import BERTopic
    from umap import UMAP

    documents, embeddings = labelled(name)[0].texts, minilm(name)
    model = BERTopic(umap_model=UMAP(n_neighbors=15, n_components=5, min_dist=0.0, metric="cosine", random_state=0))
    found = model.fit_transform(documents, embeddings)[0]
    topics = np.array(model.reduce_outliers(documents, found, strategy="embeddings", embeddings=embeddings))
    return _with_ward(name, topics, model.topic_embeddings_[model._outliers :])


def print_scores(label: str, find: Callable[[str], Found], corpora: tuple[str, ...] = CORPORA) -> None:
    found = list(map(find, corpora))
    scores = [each.scores(*labelled(name)[1:]) for name, each in zip(corpora, found, strict=True)]
    cells = (" / ".join(f"{score:.3f}".removeprefix("0") for score in each) for each in (*scores, np.mean(scores, 0)))
    print_row(label, *cells, f"{np.mean([len(set(each.leaves)) for each in found]):.0f}")


def gold() -> None:
    print_header("Fine / coarse / roots", *CORPORA, "Mean", "Leaves")
    for engine, kind in ENGINES.items():
        print_scores(engine, partial(fit, kind))
    others = "goods", "requests-de", "bbc", "10kgnad-de"
    print_header("Fine / coarse / roots", *others, "Mean", "Leaves")
    for engine, kind in ENGINES.items():
        print_scores(engine, partial(fit, kind), others)
    print_header("Leaves / roots / levels / most children", *CORPORA, "goods")
    for engine, kind in ENGINES.items():
        forests = (fit(kind, name).model.forest_ for name in (*CORPORA, "goods"))
        shapes = (
            (
                (each.lineage().sum(0) == 1).sum(),
                each.parents.count(None),
                max(each.levels()),
                max(map(each.parents.count, range(len(each)))),
            )
            for each in forests
        )
        print_row(engine, *(" / ".join(map(str, each)) for each in shapes))


def with_minilm() -> None:
    print_header("Fine / coarse / roots", *CORPORA, "Mean", "Leaves")
    for engine, kind in ENGINES.items():
        print_scores(f"{engine} with MiniLM", partial(fit_with_minilm, kind))


def peers() -> None:
    print_header("Fine / coarse / roots", *CORPORA, "Mean", "Leaves")
    print_scores("k-means and Ward on the same vectors, told both counts", fit_k_means)
    print_scores("BERTopic with MiniLM, and Ward told the coarse count", fit_bertopic)


def _alike(first: Found, second: Found) -> str:
    return f"{len(set(first.leaves))} / {len(set(second.leaves))}; {ami(first.leaves, second.leaves):.2f}"


def starts() -> None:
    """The two sides of each row have unrelated seeds."""
    rows: dict[str, Callable[[str], str]] = {
        "Single chains from 1 / 400 leaves": lambda name: _alike(
            *(fit(NestedHDP, name, count, chains=1, initial_topics=count) for count in (1, 400))
        ),
        "nFNTM with 300 / 600 sticks": lambda name: _alike(fit(NFNTM, name), fit(NFNTM, name, 1, max_topics=600)),
        "nFNTM, two seeds": lambda name: _alike(fit(NFNTM, name), fit(NFNTM, name, 2)),
        "The sampler / nFNTM": lambda name: _alike(fit(NestedHDP, name), fit(NFNTM, name, 2)),
        "Their roots": lambda name: _alike(*(Found(fit(kind, name).cuts[:1]) for kind in ENGINES.values())),
        "R-hat of the log joint / the leaves": lambda name: "{log_joint:.2f} / {leaves:.2f}".format(
            **fit(NestedHDP, name).model.metrics_["chains"]["r_hat"]
        ),
    }
    print_header("Leaves; AMI", *CORPORA)
    for label, cell in rows.items():
        print_row(label, *map(cell, CORPORA))


def small() -> None:
    print_header("Leaves; fine AMI", "causes", *(f"400 of {name}" for name in CORPORA))
    for engine, kind in ENGINES.items():
        found = {name: fit(kind, name, rows=400) for name in ("causes", *CORPORA)}
        cells = (f"{len(set(f.leaves))}; {ami(labelled(name)[1][:400], f.leaves):.2f}" for name, f in found.items())
        print_row(engine, *cells)


def held_out() -> None:
    """Trained on the first half of a corpus."""
    print_header("Median top weight, trained / held out; fine AMI, held out", *CORPORA)
    for engine, kind in ENGINES.items():
        cells = []
        for name in CORPORA:
            corpus, fine, _ = labelled(name)
            model = fit(kind, name, rows=(half := len(corpus) // 2), chains=1).model
            new = model.transform(corpus.texts[half:])
            tops = (np.median(each.max(1)) for each in (model.doc_topics_, new))
            cells.append("{:.2f} / {:.2f}; {:.2f}".format(*tops, ami(fine[half:], paths(model, new).leaves)))
        print_row(engine, *cells)


def labels() -> None:
    """A phrase counts only if the document has it whole."""
    print_header("Of the median leaf's documents, those with a word of its label", *CORPORA, "bbc")
    for engine, kind in ENGINES.items():
        cells = []
        for name in (*CORPORA, "bbc"):
            found, documents, shares = fit(kind, name), pandas.Series(labelled(name)[0].texts).str.lower(), []
            for leaf in np.unique(found.leaves):
                label = "|".join(map(re.escape, found.model.forest_.summary(leaf)[:3]))
                shares.append(documents[found.leaves == leaf].str.contains(rf"\b(?:{label})\b").mean())
            cells.append(f"{np.median(shares):.0%}")
        print_row(engine, *cells)


def ablations() -> None:
    """People's labels do not show all that a part does, so the size and planted subtrees stand beside them."""
    print_header("nFNTM", "Fine / coarse / roots", "Leaves of `tasks`, 300 / 600 sticks; AMI", "Planted subtrees found")
    planted = [plant_with_weights(trees(*shape), 3000, 2000, 100, 1, paths=1) for shape in ((3, 3, 3), (4, 3, 2))]
    for label, changes in ABLATIONS.items():
        scores = np.mean([fit(NFNTM, name, **changes).scores(*labelled(name)[1:]) for name in CORPORA], 0)
        sizes = _alike(fit(NFNTM, "tasks", **changes), fit(NFNTM, "tasks", 1, max_topics=600, **changes))
        models = [changed(NFNTM, **changes).fit(corpus) for corpus, *_ in planted]
        found = [
            clades(model.forest_, model.doc_topics_, *truth[1:])[0]
            for model, truth in zip(models, planted, strict=True)
        ]
        print_row(
            label, " / ".join(f"{score:.3f}".removeprefix("0") for score in scores), sizes, f"{np.mean(found):.0%}"
        )


if __name__ == "__main__":
    with threadpool_limits(1):
        for part in sys.argv[1:] or [
            "gold",
            "with_minilm",
            "peers",
            "starts",
            "small",
            "held_out",
            "labels",
            "ablations",
        ]:
            globals()[part]()
