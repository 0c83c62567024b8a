"""Whether the Infinite Tree's sampler forgets its start: `python -m benchmarks.mixing`."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from arviz_stats.base import array_stats

from benchmarks.common import print_header, print_row
from benchmarks.word_classes import EWT_DEV, GERMAN, WSJ, treebank
from itree.metrics.convergence import late_draws
from itree_samplers import InfiniteTree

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
        models = (
            InfiniteTree(initial_classes=start, chains=1, random_state=0).fit(treebank(name)) for start in (2, 300)
        )
        print_row(name, *(len(model.classes_) for model in models))
    print_header("Simulated classes", "Mean count from 2, 10, 60 and 300", "R-hat")
    for size in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder) / "trees.dp").write_text(simulated_trees(size, 20_000, np.random.default_rng(0)))
            models = [InfiniteTree(initial_classes=k, chains=1, random_state=k).fit(path) for k in (2, 10, 60, 300)]
        _print_counts(size, models, "classes")


if __name__ == "__main__":
    classes()
