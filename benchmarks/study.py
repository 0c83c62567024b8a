"""Updates and trends on real documents: `python -m benchmarks.study update trends`."""

import sys
import time
from typing import Any

import numpy as np
import torch

from benchmarks.common import print_header, print_row
from benchmarks.corpora import texts
from itree_samplers import NestedHDP
from nfntm import NFNTM

ENGINES: dict[str, Any] = {"`nfntm`": NFNTM(random_state=0), "`itree-topics`": NestedHDP(threads=1, random_state=0)}


def update() -> None:
    """BBC: a run on four fifths of four sections gets the fifth section, or the rest of the four."""
    print_header(
        "",
        "Topics",
        "New for sport",
        "Their purity",
        "Sport in them",
        "Keep their topic",
        "New for more of the same",
        "Time",
    )
    documents, sport = np.array(texts("bbc").texts, object), np.array(texts("bbc").labels) == "sport"
    later = ~sport & (np.arange(len(sport)) % 5 == 0)
    old = list(documents[~sport & ~later])
    for name, model in ENGINES.items():
        start = time.process_time()
        afresh = model.fit([*old, *documents[sport]]) and time.process_time() - start
        size, start = len(model.fit(old).forest_), time.process_time()
        updated = model.update(list(documents[sport]))
        seconds, weights = time.process_time() - start, updated.transform(list(documents))
        in_new = weights[:, size:].sum(1) > 0.5
        kept = np.mean(weights[~sport & ~later].argmax(1) == model.doc_topics_.argmax(1))
        shares = (f"{share:.0%}" for share in (sport[in_new].mean(), in_new[sport].mean(), kept))
        more = len(model.update(list(documents[later])).forest_) - size
        print_row(name, size, len(updated.forest_) - size, *shares, more, f"{seconds / afresh:.2f} of training afresh")


def trends() -> None:
    print_header("sotu", "Query", "Topic", "Share by decade, in percent")
    for name, model in ENGINES.items():
        shares = model.set_params(date_column="year", period="decade").fit(texts("sotu")).prevalence()
        for query in ("terrorists", "soviet"):
            own = shares[shares["topic"] == model.find(query).index[0]].tail(8)
            by_period = ", ".join(
                f"{value[:4]}: {100 * share:.1f}" for value, share in zip(own["value"], own["share"], strict=True)
            )
            print_row(name, query, " ".join(model.forest_.summary(own["topic"].iloc[0])[:4]), by_period)


if __name__ == "__main__":
    torch.set_num_threads(1)
    for part in sys.argv[1:] or ["update", "trends"]:
        globals()[part]()
