"""Whether the samplers forget their start: `python -m benchmarks.mixing classes topics support`."""

import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from arviz_stats.base import array_stats

from benchmarks.common import print_header, print_row
from benchmarks.corpora import TEXTS, shared, splits, texts
from benchmarks.word_classes import GERMAN, WSJ, treebank
from itree.metrics.convergence import late_draws
from itree.metrics.matching import match_topics
from itree_samplers import InfiniteTree, NestedHDP
from tests.planted import plant, trees

EWT_DEV = "UD_English-EWT/en_ewt-ud-dev.conllu.gz"
SIZES = (5, 20, 50)


def simulated_trees(classes: int, words: int, rng: np.random.Generator) -> str:
    """Malt-TAB with independent children. Each class has thirty words of its own, by Zipf's law."""
    children, zipf = rng.dirichlet(np.full(classes, 3 / classes), (classes, 2)), 1 / np.arange(1, 31)

    def grow(k: int, head: list[Any] | None) -> list[list[Any]]:
        word = [f"w{rng.choice(30, p=zipf / zipf.sum()) * classes + k}", head]
        sides = [[grow(rng.choice(classes, p=p), word) for _ in range(rng.geometric(0.69) - 1)] for p in children[k]]
        return [each for part in (*sides[0], [word], *sides[1]) for each in part]

    lines: list[str] = []
    while len(lines) < words:
        sentence = grow(rng.integers(classes), None)
        place = {id(word): number for number, word in enumerate(sentence, 1)}
        lines += [*(f"{form}\tX\t{place.get(id(head), 0)}" for form, head in sentence), ""]
    return "\n".join(lines)


def _print_counts(truth: int, models: list[Any], column: str) -> None:
    draws = late_draws([model.trace_ for model in models], models[0].metrics_["burn_in"])[column]
    with np.errstate(all="ignore"):
        r_hat = f"{min(array_stats.rhat(draws), 1000):.2f}" if np.ptp(draws) else "all draws equal"
    print_row(truth, ", ".join(f"{mean:.1f}" for mean in draws.mean(1)), r_hat)


def classes() -> None:
    print_header("Classes", "From 2", "From 300")
    for name in (EWT_DEV, GERMAN, WSJ):
        models = (InfiniteTree(initial_classes=start, random_state=0).fit(treebank(name)) for start in (2, 300))
        print_row(name, *(len(model.classes_) for model in models))
    print_header("Simulated classes", "Mean count from 2, 10, 60 and 300", "R-hat")
    for size in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder) / "trees.dp").write_text(simulated_trees(size, 20_000, np.random.default_rng(0)))
            models = [InfiniteTree(initial_classes=k, random_state=k).fit(path) for k in (2, 10, 60, 300)]
        _print_counts(size, models, "classes")


def topics() -> None:
    print_header("Topics", "From 2", "From 400")
    for name in TEXTS:
        print_row(name, *(len(NestedHDP(initial_topics=k, random_state=0).fit(texts(name)).forest_) for k in (2, 400)))
    print_header("Simulated topics", "Mean count from 2, 10, 60 and 400", "R-hat")
    for size in SIZES:
        corpus = plant(trees(size), 1500, 2000, 60, seed=1)[0]
        models = [NestedHDP(depth=1, initial_topics=k, random_state=k).fit(corpus) for k in (2, 10, 60, 400)]
        _print_counts(size, models, "large_topics")


def support() -> None:
    train = splits("reuters")[0]
    forests = [NestedHDP(random_state=seed).fit(train).forest_ for seed in range(4)]
    print_header("Reuters, pairs of four seeds", "Least", "Median", "Most")
    for name, shares in zip(("Topics shared", "Ancestor relations shared"), shared(forests), strict=True):
        print_row(name, *(f"{share:.0%}" for share in np.percentile(shares, [0, 50, 100])))
    first = NestedHDP(chains=4, workers=1, random_state=4).fit(train).forest_
    matching = match_topics(first.topic_word, forests[1].topic_word)
    print_header("Support in four chains", "Topics", "That recur under a new seed")
    for value in np.unique(first.support):
        topics = np.flatnonzero(first.support == value)
        print_row(f"{value:.0%}", len(topics), f"{np.isin(topics, matching.first).mean():.0%}")


if __name__ == "__main__":
    for part in sys.argv[1:] or ["classes", "topics", "support"]:
        globals()[part]()
