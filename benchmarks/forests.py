"""nFNTM's default forest: `python -m benchmarks.forests scores cost size subjects labels ablation embeddings`."""

import sys
import tempfile
import time
from functools import cache
from itertools import combinations
from typing import Any

import numpy as np
import tomotopy
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import normalized_mutual_info_score
from sklearn.metrics.cluster import contingency_matrix

from benchmarks import peers
from benchmarks.common import command, data_path, peak_megabytes, print_header, print_row
from benchmarks.corpora import COLUMNS, cells, splits
from benchmarks.planted import plant, recovered, trees
from itree import read_corpus
from nfntm import NFNTM

SEEDS = (0, 1, 2)
FAMILIES = ("comp.", "rec.sport.", "talk.politics.")
ABLATIONS = {
    "default": {},
    "no NPMI terms": {"npmi_terms": False},
    "no overlap term": {"overlap_weight": 0.0},
    "no generality term": {"generality_weight": 0.0},
    "no idf weights": {"idf_power": 0.0},
    "no background": {"background": 0.0},
    "no inheritance": {"inheritance": 0.0},
    "a document predicts itself": {"cross_predict": False},
    "random start": {"clustered_start": False},
    "no refinement": {"refinements": 0},
}


@cache
def fitted(corpus: str, seed: int = 0, **changes: Any) -> NFNTM:
    class Changed(NFNTM):
        def _new_engine(self, values: Any) -> Any:
            return super()._new_engine(values | changes)

    train, test = splits(corpus)
    return Changed(random_state=seed).fit(train, test=test)


def print_scores(label: str, corpus: str, seeds: tuple[int, ...] = (0,), **changes: Any) -> None:
    print_row(label, *cells([fitted(corpus, seed, **changes).metrics_["test"] for seed in seeds], corpus))


def scores() -> None:
    print_header("Median of three seeds", *COLUMNS)
    for corpus in ("reuters", "20news-srivastava"):
        print_scores(corpus, corpus, SEEDS)
        print_scores(f"{corpus}, `--no-npmi-terms`", corpus, SEEDS, npmi_terms=False)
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


def subjects() -> None:
    print_header("BBC", "Topics", "Roots", "Sections that lead a tree", "Purity of the heaviest tree")
    corpus = read_corpus(data_path("corpora/bbc"))
    for seed in SEEDS:
        model = NFNTM(random_state=seed).fit(corpus)
        roots = _roots(model.forest_.parents)
        heaviest = (model.doc_topics_ @ (roots[:, None] == np.unique(roots))).argmax(1)
        led = len(set(contingency_matrix(corpus.labels, heaviest).argmax(0)))
        print_row(f"seed {seed}", len(roots), len(set(roots)), led, f"{_purity(corpus.labels, heaviest):.3f}")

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
    for name, infer in (("nFNTM", model.transform), ("tomotopy's LDA", lambda corpus: peers.doc_topics(lda, corpus))):
        weights = infer(test)
        accuracy = LogisticRegression(C=10, max_iter=500).fit(infer(train), train.labels).score(weights, test.labels)
        main = weights.argmax(1)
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
    for part in sys.argv[1:] or ["scores", "cost", "size", "subjects", "labels", "ablation"]:
        globals()[part]()
