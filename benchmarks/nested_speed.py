"""The nested HDP's sweep beside tomotopy's flat LDA: `python -m benchmarks.nested_speed sweep nodes`."""

import sys
import time
from collections.abc import Callable
from statistics import median
from typing import Any

import numpy as np
import tomotopy

from benchmarks import peers
from benchmarks.common import print_header, print_row
from benchmarks.corpora import splits, texts
from itree import Corpus
from itree.data.corpus import Stream
from itree.data.text import TextSettings, training_counts
from itree.topics.engine import TrainingCounts
from itree_samplers import NestedHDP
from itree_samplers.topics.nested.sampler import Placement, Sweeper
from itree_samplers.topics.tokens import as_tokens
from tests.planted import plant, trees

TURNS = 40


def seconds(*works: Callable[[], Any]) -> list[float]:
    """The median of each, taking turns, so that all meet the same machine."""
    times = np.zeros((TURNS, len(works)))
    for turn, at in np.ndindex(times.shape):
        start = time.perf_counter()
        works[at]()
        times[turn, at] = time.perf_counter() - start
    return [median(column) for column in times.T]


def late_sweeps(corpus: Corpus, *threads: int, **settings: Any) -> tuple[int, list[Callable[[], Any]]]:
    """The nodes after a run, and its next sweep on each number of threads."""

    class Changed(NestedHDP):
        def _new_engine(self, values: Any) -> Any:
            return super()._new_engine(values | settings)

    run, rng = Changed(chains=1, random_state=0).fit(corpus)._fitted.run, np.random.default_rng(0)
    data = TrainingCounts(corpus.counts, corpus.vocabulary or [])
    state = run.engine.restore(data, 0, 0, run.checkpoints[0].arrays).sample
    sweepers = [Sweeper(as_tokens(data.counts), run.engine.settings, Placement(n)).load(state) for n in threads]
    return len(state.nodes.parent) - 1, [lambda sweeper=sweeper: sweeper.sweep(rng) for sweeper in sweepers]


def sweep() -> None:
    print_header("A late Gibbs sweep", "Nodes", "ns a token", "tomotopy's LDA", "Ratio of times", "Two threads")
    bbc = training_counts(Stream.of(texts("bbc")).keep(), TextSettings())
    for name, corpus in (
        ("Reuters", splits("reuters")[0]),
        ("BBC", Corpus(texts("bbc").ids, None, bbc.counts, bbc.vocabulary)),
    ):
        nodes, works = late_sweeps(corpus, 1, 2)
        lda = peers.start(tomotopy.LDAModel(k=nodes, seed=0), corpus)
        lda.train(100, workers=1)
        lda.optim_interval = 0
        one, two, theirs = (
            1e9 * each / lda.num_words for each in seconds(*works, lambda lda=lda: lda.train(1, workers=1))
        )
        print_row(name, nodes, f"{one:.0f}", f"{theirs:.0f}", f"{one / theirs:.2f}", f"{one / two:.2f}× as fast")


def nodes() -> None:
    print_header("Planted topics, 2 million tokens", "Nodes", "ns a token")
    found = []
    for count in (100, 1000):
        corpus = plant(trees(count), 20_000, 5000, 100, seed=0)[0]
        found.append(late_sweeps(corpus, 1, depth=1, eta=0.01, sweeps=40, initial_topics=count))
    for count, (size, _), each in zip((100, 1000), found, seconds(*(work for _, (work,) in found)), strict=True):
        print_row(count, size, f"{500 * each:.0f}")


if __name__ == "__main__":
    for part in sys.argv[1:] or ["sweep", "nodes"]:
        globals()[part]()
