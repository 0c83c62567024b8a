"""Tables 2 to 4 and Figure 6 of Zhang, Zhang and Rao (2022), rerun with `--preset paper` and scored on the test split.

Name the parts to run: `python -m benchmarks.nfntm_tables tables protocol figure6`.
"""

import sys
from functools import cache

import torch
from matplotlib.figure import Figure
from scipy import sparse

from benchmarks.common import print_header, print_row
from benchmarks.corpora import splits
from itree import forest_scores
from itree.topics.engine import TrainingCounts
from itree.training.loop import Chain
from nfntm import NFNTM
from nfntm.paper.engine import PaperEngine
from nfntm.presets import resolve_settings

REUTERS, NEWS = "reuters", "20news-srivastava"
# Each row's corpus and settings, then the printed topics, NPMI, TU and CLNPMI.
PRINTED = [
    (REUTERS, {}, 76, 0.251, 0.798, 0.125),
    (NEWS, {}, 61, 0.235, 0.757, 0.152),
    (NEWS, {"posterior": "gaussian", "max_topics": 50}, 50, 0.223, None, 0.135),
    (NEWS, {"structure": "random"}, 57, 0.209, None, 0.097),
    (NEWS, {"structure": "flat"}, 48, 0.203, None, None),
]
CONCENTRATIONS = (5, 10, 20, 30)
FIGURE = "docs/figures/topics-by-concentration.svg"


@cache
def scores(corpus: str, **settings: object) -> dict:
    train, test = splits(corpus)
    return NFNTM(preset="paper", random_state=0, **settings).fit(train, test=test).metrics_["test"]


def tables() -> None:
    def shown(value: float | None) -> str:
        return "–" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)

    print_header("Corpus", "Settings", "Topics (paper)", "NPMI (paper)", "TU (paper)", "CLNPMI (paper)", "Perplexity")
    for corpus, settings, *printed in PRINTED:
        ours = scores(corpus, **settings)
        names = ("topics", "npmi", "tu", "clnpmi")
        cells = [f"{shown(ours[name])} ({shown(theirs)})" for name, theirs in zip(names, printed, strict=True)]
        options = " ".join(f"`--{name.replace('_', '-')} {value}`" for name, value in settings.items())
        print_row(corpus, options or "full model", *cells, f"{ours['perplexity']:.0f}")


def protocol() -> None:
    """How much the authors' protocol adds. These rows see the test documents, so they are no result of ours."""
    (train, test), engine, seen = splits(REUTERS), PaperEngine(resolve_settings(preset="paper"), "cpu"), []
    data = TrainingCounts(sparse.vstack([train.counts, test.counts], format="csr"), train.vocabulary)
    chain = Chain(engine, engine.init(data, 0, 0), [])
    while not chain.finished:
        chain.step()
        if len(chain.trace) % 10 == 0:
            seen.append(forest_scores(engine.result(data, chain.checkpoint()).forest, test, paper=True))
    print_header("Reuters, trained on the test documents too", "Topics", "NPMI", "TU")
    for name, found in ("last epoch", seen[-1]), ("best tenth epoch", max(seen, key=lambda each: each["npmi"])):
        print_row(name, found["topics"], f"{found['npmi']:.3f}", f"{found['tu']:.3f}")


def figure6() -> None:
    counts = [(scores(NEWS) if c == 20 else scores(NEWS, concentration=c))["topics"] for c in CONCENTRATIONS]
    print_header("Concentration", *map(str, CONCENTRATIONS))
    print_row("Topics", *counts)
    figure = Figure(figsize=(4, 2.8), layout="constrained")
    axes = figure.subplots()
    axes.plot(CONCENTRATIONS, counts, marker="o")
    axes.set(xlabel="concentration", ylabel="active topics", ylim=(0, None), title="20 Newsgroups")
    figure.savefig(FIGURE, metadata={"Date": None})


if __name__ == "__main__":
    torch.set_num_threads(1)
    for part in sys.argv[1:] or ["tables", "protocol", "figure6"]:
        globals()[part]()
