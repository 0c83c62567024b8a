"""Both default engines on word scores, planted forests and noise: `python -m benchmarks.forests [PART...]`."""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import tomotopy

from benchmarks import peers
from benchmarks.common import print_header, print_row
from benchmarks.corpora import ENGINES, changed, splits
from itree import Corpus, TopicForest, forest_scores
from nfntm import NFNTM
from tests.planted import SKEWED_SHARES, clades, found_shares, plant_shares, plant_with_weights, trees

COLUMNS = "Topics", "NPMI", "TU", "CLNPMI", "Perplexity"
LDA_SWEEPS = 300


def _cells(forest: TopicForest, test: Corpus) -> list[str]:
    values = map(forest_scores(forest, test, paper=True).get, map(str.lower, COLUMNS))
    return ["–" if value is None else f"{value:.{0 if value > 1 else 3}f}" for value in values]


def scores() -> None:
    """tomotopy's LDA gets as many topics as the sampler has, parents included."""
    for corpus in ("reuters", "20news-srivastava"):
        print_header(corpus, *COLUMNS)
        train, test = splits(corpus)
        forests = {engine: kind(random_state=0).fit(train).forest_ for engine, kind in ENGINES.items()}
        forests["`nfntm`, its decoder not trained"] = changed(NFNTM, word_rate=0.0).fit(train).forest_
        lda = peers.start(tomotopy.LDAModel(k=len(forests["`itree-topics`"]), seed=0), train)
        lda.train(LDA_SWEEPS, workers=1)
        for label, forest in (forests | {"tomotopy's LDA": peers.as_forest(lda)}).items():
            print_row(label, *_cells(forest, test))


def planted() -> None:
    """A subtree counts if it holds the same documents as a planted one, by a Dice overlap of 0.9."""
    shapes = (12,), (4, 4), (2, 2, 2), (3, 3, 3), (4, 3, 2)
    print_header("Planted subtrees found / found ones planted", *(" × ".join(map(str, shape)) for shape in shapes))
    for engine, kind in ENGINES.items():
        cells = []
        for shape in shapes:
            found = []
            for seed in (1, 2, 3):
                corpus, truth, theta = plant_with_weights(trees(*shape), 3000, 2000, 100, seed, paths=1)
                model = kind(random_state=0).fit(corpus)
                found.append(clades(model.forest_, model.doc_topics_, truth, theta))
            cells.append("{:.0%} / {:.0%}".format(*np.mean(found, 0)))
        print_row(engine, *cells)


def shares() -> None:
    print_header("Planted share", *(f"{share:.1%}" for share in SKEWED_SHARES))
    corpus, subjects = plant_shares(4000, 60, seed=1)
    for engine, kind in ENGINES.items():
        found = found_shares(kind(random_state=0).fit_transform(corpus), subjects)
        print_row(engine, *(f"{share:.1%}" for share in found))


def two_subjects() -> None:
    print_header("Texts that are half about each of two subjects", "Mean of the larger weight", "Of the smaller")
    for engine, kind in ENGINES.items():
        weights = kind(random_state=0).fit_transform(
            Path(__file__).parent.parent / "tests/cases/topics/two-subjects.csv"
        )
        print_row(engine, *(f"{each:.2f}" for each in np.sort(weights[120:]).mean(0)[:-3:-1]))


def noise() -> None:
    rng, sizes = np.random.default_rng(0), ((100, 30), (600, 5), (600, 100), (10_000, 30))
    corpora: list[Any] = [rng.multinomial(length, rng.dirichlet(np.ones(2000)), count) for count, length in sizes]
    print_header("Topics in random words", *(f"{count:,} documents of {length}" for count, length in sizes))
    for engine, kind in ENGINES.items():
        print_row(engine, *(len(kind(random_state=0).fit(counts).forest_) for counts in corpora))


if __name__ == "__main__":
    for part in sys.argv[1:] or ["scores", "planted", "shares", "two_subjects", "noise"]:
        globals()[part]()
