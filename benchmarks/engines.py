"""The published topic models beside tomotopy's: `python -m benchmarks.engines table speed growth`."""

import sys
import time
from collections.abc import Callable
from functools import partial
from statistics import median
from typing import Any

import tomotopy
import torch
from scipy import sparse

from benchmarks import peers
from benchmarks.common import print_header, print_row
from benchmarks.corpora import COLUMNS, cells, splits
from itree import Corpus, TopicForest, forest_scores
from itree_samplers import HLDA
from nfntm import NFNTM

PEER_SWEEPS = 300


def ours(kind: Any, train: Corpus, seed: int) -> TopicForest:
    return kind(random_state=seed).fit(train).forest_


def theirs(make: Callable[[], Any], train: Corpus, seed: int) -> TopicForest:
    model = peers.start(make(), train)
    model.train(PEER_SWEEPS, workers=1)
    return peers.as_forest(model)


ENGINES = {
    "`itree-topics --model hlda`": partial(ours, HLDA),
    "`nfntm --preset paper`": partial(ours, partial(NFNTM, preset="paper")),
    "tomotopy LDA": partial(theirs, partial(tomotopy.LDAModel, k=76, seed=0)),
    "tomotopy HDP": partial(theirs, partial(tomotopy.HDPModel, initial_k=76, eta=0.1, seed=0)),
    "tomotopy hLDA": partial(theirs, peers.hlda),
    "tomotopy hPAM": partial(theirs, partial(tomotopy.HPAModel, k1=8, k2=60, seed=0)),
}


def table() -> None:
    for corpus in ("reuters", "20news-srivastava"):
        print_header(corpus, *COLUMNS, "Seconds")
        train, test = splits(corpus)
        for name, engine in ENGINES.items():
            start = time.process_time()
            forest, seconds = engine(train, 0), time.process_time() - start
            print_row(name, *cells([forest_scores(forest, test, paper=True)], corpus), f"{seconds:.0f}")


def late_seconds(model: Any) -> float:
    return median(row["seconds"] for row in model.trace_[-len(model.trace_) // 4 :])


def speed() -> None:
    """tomotopy hardly opens a node after its start, so a large γ is what makes its tree as large as ours."""
    print_header("hLDA, depth 3, η = 0.1", "Nodes", "Million tokens a second", "Perplexity", "Ratio of speeds")
    (train, test), sweeps = splits("reuters"), 100
    for gamma in (1.0, 4.0):
        peer = peers.start(peers.hlda(gamma), train)
        peer.train(sweeps - 20, workers=1)
        start = time.perf_counter()
        peer.train(20, workers=1)
        theirs = 20 * peer.num_words / (time.perf_counter() - start)
        model = HLDA(gamma=gamma, sweeps=sweeps, random_state=0).fit(train)
        ours = peer.num_words / late_seconds(model)
        for name, nodes, rate, forest in (
            ("tomotopy", peer.live_k, theirs, peers.as_forest(peer)),
            ("ours", model.trace_[-1]["topics"], ours, model.forest_),
        ):
            perplexity = forest_scores(forest, test, paper=True)["perplexity"]
            print_row(
                f"{name}, γ = {gamma:g}", nodes, f"{rate / 1e6:.1f}", f"{perplexity:.0f}", f"{rate / theirs:.1f}×"
            )


def growth() -> None:
    print_header("Nanoseconds a token (nodes)", "A tenth of Reuters", "Reuters", "Ratio")
    counts = splits("reuters")[0].counts
    parts = [sparse.csr_array(counts[::10]), counts]
    models = [HLDA(sweeps=100, random_state=0).fit(part) for part in parts]
    costs = [1e9 * late_seconds(model) / part.sum() for model, part in zip(models, parts, strict=True)]
    shown = [f"{cost:.0f} ({model.trace_[-1]['topics']})" for cost, model in zip(costs, models, strict=True)]
    print_row("hLDA", *shown, f"{costs[1] / costs[0]:.2f}×")


if __name__ == "__main__":
    torch.set_num_threads(1)
    for part in sys.argv[1:] or ["table", "speed", "growth"]:
        globals()[part]()
