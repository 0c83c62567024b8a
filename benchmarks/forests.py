"""nFNTM's default forest: `python -m benchmarks.forests PART...`, for the parts named at the end."""

import sys
import tempfile
import time
from functools import cache
from itertools import combinations
from statistics import median
from typing import Any

import numpy as np
import tomotopy
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import adjusted_mutual_info_score, normalized_mutual_info_score
from sklearn.metrics.cluster import contingency_matrix

from benchmarks import peers
from benchmarks.common import command, data_path, peak_megabytes, print_header, print_row
from benchmarks.corpora import COLUMNS, TEXTS, cells, shared, splits, texts
from itree.topics.doc_topics import main_topics
from itree_samplers import NestedHDP
from nfntm import NFNTM
from tests.planted import plant, plant_with_weights, recovered, trees, weight_error

SEEDS = (0, 1, 2)
FAMILIES = ("comp.", "rec.sport.", "talk.politics.")
ABLATIONS = {
    "default": {},
    "no NPMI terms": {"npmi_terms": False},
    "no overlap term": {"overlap_weight": 0.0},
    "no generality term": {"generality_weight": 0.0},
    "no idf weights": {"idf_power": 0.0},
    "no background": {"background": 0.0},
    "the posterior reads all words": {"cross_predict": False},
    "random start": {"clustered_start": False},
    "frozen encoder": {"frozen": ("encoder.", "posterior.head.")},
    "frozen attention (`--structure subjects`)": {"structure": "subjects"},
    "frozen shares to parents": {"frozen": ("attention.passing",)},
    "frozen corpus sticks": {"frozen": ("posterior.log_prior",)},
}


@cache
def fitted(corpus: str, seed: int = 0, **changes: Any) -> NFNTM:
    class Changed(NFNTM):
        def _new_engine(self, values: Any) -> Any:
            return super()._new_engine(values | changes)

    train, test = (texts(corpus), None) if corpus in TEXTS else splits(corpus)
    return Changed(random_state=seed).fit(train, test=test)


def print_scores(label: str, corpus: str, seeds: tuple[int, ...] = (0,), **changes: Any) -> None:
    print_row(label, *cells([fitted(corpus, seed, **changes).metrics_["test"] for seed in seeds], corpus))


def scores() -> None:
    print_header("Median of three seeds", *COLUMNS)
    for corpus in ("reuters", "20news-srivastava"):
        print_scores(corpus, corpus, SEEDS)
        print_scores(f"{corpus}, `--no-npmi-terms`, one seed", corpus, npmi_terms=False)
    print_scores("20news-v20000, one seed", "20news-v20000")


def cost() -> None:
    reuters = data_path("corpora/reuters")
    with tempfile.TemporaryDirectory() as run:
        start, corpus = time.perf_counter(), [reuters / "train.feat.gz", "--vocabulary", reuters / "data.vocab"]
        peak = peak_megabytes([command("nfntm"), "train", *corpus, "-o", run, "--quiet"])
    print(f"\nReuters: {time.perf_counter() - start:.0f} s, {peak:.0f} MB")


def size() -> None:
    print_header("Reuters, one seed", *COLUMNS)
    print_scores("default", "reuters")
    print_scores("`--max-topics 400`", "reuters", max_topics=400)
    for concentration in (10, 40):
        print_scores(f"`--concentration {concentration}`", "reuters", concentration=concentration)


def planted() -> None:
    print_header("Planted forest", "Topics planted", "Topics found", "Topics recovered", "Edges recovered")
    for shape in ((10,), (30,), (90,), (4, 4), (3, 3, 3)):
        corpus, truth = plant(trees(*shape), 4000, 2000, 100, seed=1)
        forest = NFNTM(random_state=0).fit(corpus).forest_
        shares = ["–" if share is None else f"{share:.0%}" for share in recovered(forest, truth)]
        print_row(" × ".join(map(str, shape)), len(truth), len(forest), *shares)


def _purity(labels: Any, groups: np.ndarray) -> float:
    return contingency_matrix(labels, groups).max(0).sum() / len(groups)


def _roots(parents: list[int | None]) -> np.ndarray:
    roots = np.arange(len(parents))
    for topic, parent in enumerate(parents):  # parents come first
        roots[topic] = topic if parent is None else roots[parent]
    return roots


def heaviest_tree(model: NFNTM) -> np.ndarray:
    roots = _roots(model.forest_.parents)
    return (model.doc_topics_ @ (roots[:, None] == np.unique(roots))).argmax(1)


def _print_stability(label: str, corpus: str, **changes: Any) -> None:
    models = [fitted(corpus, seed, **changes) for seed in range(6)]
    forests, labels = [model.forest_ for model in models], texts(corpus).labels
    shares = [f"{median(pairs):.2f} ({min(pairs):.2f}–{max(pairs):.2f})" for pairs in shared(forests)]
    sections = labels and median(adjusted_mutual_info_score(labels, heaviest_tree(model)) for model in models)
    sizes = median(map(len, forests)), median(max(forest.levels()) for forest in forests)
    print_row(label, *sizes, *shares, f"{sections:.2f}" if sections else "–")


def subjects() -> None:
    print_header("Median of six seeds", "Topics", "Depth", "Topics shared", "Ancestry shared", "AMI of the tree")
    for corpus in TEXTS:
        _print_stability(corpus, corpus)
    _print_stability("bbc, `--structure subjects`", "bbc", structure="subjects")


def weights() -> None:
    passages = np.array(texts("sotu").texts, object)
    new = np.arange(len(passages)) % 10 == 0
    model = NFNTM(random_state=0).fit(list(passages[~new]))
    tops = [np.median(each.max(1)) for each in (model.doc_topics_, model.transform(list(passages[new])))]
    print("\nsotu, median top weight: {:.2f} in training passages, {:.2f} in new ones".format(*tops))
    print_header("Error of the weights", "nFNTM", "Nested HDP", "Ratio")
    for shape in ((30,), (4, 4)):
        corpus, truth, theta = plant_with_weights(trees(*shape), 4000, 2000, 100, seed=1)
        models = [kind(random_state=0).fit(corpus) for kind in (NFNTM, NestedHDP)]
        ours, theirs = (weight_error(model.forest_, model.doc_topics_, truth, theta) for model in models)
        print_row(" × ".join(map(str, shape)), f"{ours:.3f}", f"{theirs:.3f}", f"{ours / theirs:.2f}")


def families() -> None:
    print_header("20news-miao family", "Topics", "Pairs that share a tree", "With trees shuffled")
    model, labels = fitted("20news-miao"), np.array(splits("20news-miao")[0].labels)
    names, roots = np.unique(labels), _roots(model.forest_.parents)
    majority = names[((labels == names[:, None]) @ model.doc_topics_).argmax(0)]
    chance = np.mean([a == b for a, b in combinations(roots, 2)])
    for family in FAMILIES:
        members = roots[np.char.startswith(majority, family)]
        together = np.mean([a == b for a, b in combinations(members, 2)])
        print_row(f"`{family[:-1]}`", len(members), f"{together:.0%}", f"{chance:.0%}")


def labels() -> None:
    print_header("20news-miao, test split", "Topics", "Purity", "NMI", "Classifier's accuracy")
    (train, test), model = splits("20news-miao"), fitted("20news-miao")
    lda = peers.start(tomotopy.LDAModel(k=len(model.forest_), seed=0), train)
    lda.train(500, workers=1)

    def end_of_main_path(weights: np.ndarray) -> np.ndarray:
        return main_topics(model.forest_, weights)[0]

    for name, infer, main_topic in (
        ("nFNTM", model.transform, end_of_main_path),
        ("tomotopy's LDA", lambda corpus: peers.doc_topics(lda, corpus), lambda weights: weights.argmax(1)),
    ):
        weights = infer(test)
        accuracy = LogisticRegression(C=10, max_iter=500).fit(infer(train), train.labels).score(weights, test.labels)
        main = main_topic(weights)
        measured = _purity(test.labels, main), normalized_mutual_info_score(test.labels, main), accuracy
        print_row(name, weights.shape[1], *(f"{cell:.3f}" for cell in measured))


def ablation() -> None:
    print_header("Reuters, one seed", *COLUMNS)
    for label, changes in ABLATIONS.items():
        print_scores(label, "reuters", **changes)


def embeddings() -> None:
    print_header("`--embeddings`, Reuters, one seed", *COLUMNS)
    for source in ("random", "sentence-transformers/all-MiniLM-L6-v2"):
        print_scores(f"`{source}`", "reuters", embeddings=source)


if __name__ == "__main__":
    torch.set_num_threads(1)
    parts = scores, cost, size, planted, subjects, weights, families, labels, ablation, embeddings
    for name in sys.argv[1:] or [part.__name__ for part in parts]:
        globals()[name]()
