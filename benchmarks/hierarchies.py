"""Forests against the hierarchies that people gave five corpora: `python -m benchmarks.hierarchies [PART...]`.

MiniLM's embeddings take long to make, so they are kept in `runs/benchmarks/`.
"""

import sys
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_mutual_info_score as ami
from sklearn.metrics.cluster import contingency_matrix
from threadpoolctl import threadpool_limits

from benchmarks.common import data_path, print_header, print_row
from benchmarks.corpora import changed_nfntm, texts
from itree import Corpus, read_corpus
from itree.data.embeddings import Embedder
from itree.data.english_vectors import embed_english
from itree.topics.doc_topics import main_topics
from itree.topics.model.places import from_mean as centred

CORPORA = ("articles", "messages", "reviews", "tasks", "intents")
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
ABLATIONS: dict[str, dict[str, Any]] = {
    "default": {},
    "no English vectors": {"document_embeddings": "none"},
    "no neighbours": {"smoothing_steps": 0},
    "no context": {"context_weight": 0.0},
    "encoder not trained": {"learning_rate": 1e-9},
    "no pseudo-count for the main topic": {"main_words": 1e-3},
    "no idf weights": {"idf_power": 0.0},
}


class Found(NamedTuple):
    """Each document's topic and root, and its weights if the model has them."""

    topics: np.ndarray
    roots: np.ndarray
    weights: np.ndarray | None = None
    at_parents: float = 0.0


@cache
def labelled(name: str) -> tuple[Corpus, np.ndarray, np.ndarray]:
    """With its fine and coarse labels."""
    if name == "10kgnad-de":
        corpus = read_corpus(data_path(f"corpora/{name}/test.csv.gz"), quote_char="'", header=False, label_column=1)
    else:
        corpus = (
            read_corpus(data_path(f"hierarchies/{name}.csv.gz"), text_column="text") if name in CORPORA else texts(name)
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
    forest = model.forest_
    topics = main_topics(forest, weights)[0]
    roots = (forest.lineage() & (np.array(forest.levels()) == 1)).argmax(1)
    return Found(topics, roots[topics], weights, float(np.isin(topics, forest.parents).mean()))


def fit_nfntm(name: str, seed: int = 0, **changes: Any) -> Found:
    model = changed_nfntm(seed, **changes).fit(labelled(name)[0])
    return paths(model, model.doc_topics_)


def fit_with_minilm(name: str) -> Found:
    model = changed_nfntm(0).set_params(document_embeddings=minilm(name)).fit(labelled(name)[0])
    return paths(model, model.doc_topics_)


def fit_sampler(name: str) -> Found:
    from itree_samplers import NestedHDP

    model = NestedHDP(threads=1, random_state=0).fit(labelled(name)[0])
    return paths(model, model.doc_topics_)


def _with_ward(name: str, topics: np.ndarray, centres: np.ndarray) -> Found:
    return Found(topics, fcluster(linkage(centres, "ward"), len(set(labelled(name)[2])), "maxclust")[topics])


def fit_k_means(name: str) -> Found:
    corpus, fine, _ = labelled(name)
    model = KMeans(len(set(fine)), n_init=3, random_state=0).fit(centred(embed_english(corpus.texts)))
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


def print_scores(label: str, fit: Callable[[str], Found], corpora: tuple[str, ...] = CORPORA) -> None:
    scores, start = [], time.perf_counter()
    for name in corpora:
        found, (_, fine, coarse) = fit(name), labelled(name)
        scores.append([ami(fine, found.topics), ami(coarse, found.roots)])
    cells = ["{:.3f} / {:.3f}".format(*each) for each in (*scores, np.mean(scores, 0))]
    print_row(label, *cells, f"{time.perf_counter() - start:.0f}")


def peers() -> None:
    print_header("Fine / coarse AMI", *CORPORA, "Mean", "Seconds")
    for name in CORPORA:
        minilm(name)
    print_scores("`nfntm`", fit_nfntm)
    print_scores("k-means and Ward on the same vectors, told both counts", fit_k_means)
    print_scores("`nfntm` with MiniLM", fit_with_minilm)
    print_scores("BERTopic with MiniLM, and Ward told the coarse count", fit_bertopic)


def sampler() -> None:
    print_header("Fine / coarse AMI", *CORPORA, "Mean", "Seconds")
    print_scores("`itree-topics`", fit_sampler)


def others() -> None:
    print_header("AMI of topics / roots with the sections", "bbc", "10kgnad-de", "Mean", "Seconds")
    print_scores("`nfntm`", fit_nfntm, ("bbc", "10kgnad-de"))


def _small_subjects(found: Found, labels: np.ndarray) -> tuple[float, float]:
    """For labels with 20 documents or more, but under 5%: their own topics' weight in those, and in the others.

    A topic belongs to the commonest label among its documents. A label that has no topic is left out.
    """
    names, sizes = np.unique(labels, return_counts=True)
    owner, topics, pairs = contingency_matrix(labels, found.topics).argmax(0), np.unique(found.topics), []
    for label in np.intersect1d(owner, np.flatnonzero((sizes >= 20) & (sizes < 0.05 * len(labels)))):
        own, inside = found.weights[:, topics[owner == label]].sum(1), labels == names[label]
        pairs.append([own[inside].mean(), own[~inside].mean()])
    return tuple(np.mean(pairs, 0))


def details() -> None:
    columns = (
        "Leaves",
        "Roots",
        "At parents",
        "Small subjects: inside / outside",
        "Seeds agree",
        "Trained on half, the other half",
    )
    print_header("Corpus", *columns, "Fine / coarse AMI, two more seeds")
    for name in CORPORA:
        (corpus, fine, coarse), found = labelled(name), [fit_nfntm(name, seed) for seed in range(3)]
        first, half = found[0], len(corpus) // 2
        model = changed_nfntm(0).fit(corpus.texts[:half])
        new = paths(model, model.transform(corpus.texts[half:]))
        print_row(
            name,
            len(set(first.topics)),
            len(set(first.roots)),
            f"{first.at_parents:.0%}",
            "{:.2f} / {:.3f}".format(*_small_subjects(first, fine)),
            f"{np.mean([ami(found[at].topics, found[at - 1].topics) for at in range(3)]):.2f}",
            f"{ami(fine[half:], new.topics):.3f} / {ami(coarse[half:], new.roots):.3f}",
            ", ".join(f"{ami(fine, each.topics):.3f} / {ami(coarse, each.roots):.3f}" for each in found[1:]),
        )


def ablations() -> None:
    print_header("Fine / coarse AMI", *CORPORA, "Mean", "Seconds")
    for label, changes in ABLATIONS.items():
        print_scores(label, partial(fit_nfntm, **changes))


if __name__ == "__main__":
    with threadpool_limits(1):
        for part in sys.argv[1:] or ["peers", "sampler", "others", "details", "ablations"]:
            globals()[part]()
