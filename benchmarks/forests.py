"""nFNTM's default on word scores, planted forests and noise: `python -m benchmarks.forests [PART...]`."""

import sys
import tempfile
import time
from statistics import median
from typing import Any

import numpy as np

from benchmarks.common import command, data_path, peak_megabytes, print_header, print_row
from benchmarks.corpora import changed_nfntm, splits
from itree import forest_scores
from nfntm import NFNTM
from tests.planted import SKEWED_SHARES, found_shares, plant_shares, plant_with_weights, recovered, trees, weight_error

COLUMNS = "Topics", "NPMI", "TU", "CLNPMI", "Perplexity"
CHANGES: dict[str, dict[str, Any]] = {
    "default": {},
    "`--concentration 5`": {"concentration": 5},
    "`--concentration 80`": {"concentration": 80},
    "no idf weights": {"idf_power": 0.0},
    "no background": {"background": 1e-6},
    "no words from the parent": {"inherited": 1e-6},
}


def print_scores(label: str, corpus: str, seeds: tuple[int, ...] = (0,), **changes: Any) -> None:
    train, test = splits(corpus)
    found = [forest_scores(changed_nfntm(seed, **changes).fit(train).forest_, test, paper=True) for seed in seeds]
    middles = [median(each[name.lower()] for each in found) for name in COLUMNS]
    print_row(label, *(f"{value:.{0 if value > 1 else 3}f}" for value in middles))


def scores() -> None:
    print_header("Median of three seeds", *COLUMNS)
    for corpus in ("reuters", "20news-srivastava"):
        print_scores(corpus, corpus, (0, 1, 2))


def changes() -> None:
    print_header("Reuters, one seed", *COLUMNS)
    for label, values in CHANGES.items():
        print_scores(label, "reuters", **values)


def cost() -> None:
    reuters = data_path("corpora/reuters")
    with tempfile.TemporaryDirectory() as run:
        start, corpus = time.perf_counter(), [reuters / "train.feat.gz", "--vocabulary", reuters / "data.vocab"]
        peak = peak_megabytes([command("nfntm"), "train", *corpus, "-o", run, "--quiet"])
    print(f"\nReuters: {time.perf_counter() - start:.0f} s, {peak:.0f} MB")


def planted() -> None:
    print_header("Planted forest", "Topics planted", "Found", "Recovered", "Edges recovered", "Error of the weights")
    for shape in ((10,), (30,), (90,), (4, 4), (3, 3, 3)):
        corpus, truth, theta = plant_with_weights(trees(*shape), 4000, 2000, 100, seed=1)
        model = NFNTM(random_state=0).fit(corpus)
        shares = ["–" if share is None else f"{share:.0%}" for share in recovered(model.forest_, truth)]
        error = f"{weight_error(model.forest_, model.doc_topics_, truth, theta):.2f}" if len(shape) == 1 else "–"
        print_row(" × ".join(map(str, shape)), len(truth), len(model.forest_), *shares, error)


def shares() -> None:
    print_header("Documents, words in each", *(f"{share:.1%}" for share in SKEWED_SHARES))
    for documents, length in ((4000, 20), (4000, 150), (2000, 60), (2000, 10)):
        corpus, subjects = plant_shares(documents, length, seed=1)
        found = found_shares(NFNTM(random_state=0).fit_transform(corpus), subjects)
        print_row(f"{documents:,}, {length}", *(f"{share:.2%}" for share in found))


def noise() -> None:
    print_header("Random words: documents, words in each", "Topics")
    rng = np.random.default_rng(0)
    for documents, length in ((100, 30), (600, 5), (600, 100), (10_000, 30)):
        counts = rng.multinomial(length, rng.dirichlet(np.ones(2000)), documents)
        print_row(f"{documents:,}, {length}", len(NFNTM(random_state=0).fit(counts).forest_))


if __name__ == "__main__":
    for part in sys.argv[1:] or ["scores", "changes", "cost", "planted", "shares", "noise"]:
        globals()[part]()
