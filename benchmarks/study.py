"""Trends on real documents: `python -m benchmarks.study`."""

from typing import Any

import torch

from benchmarks.common import print_header, print_row
from benchmarks.corpora import texts
from itree_samplers import NestedHDP
from nfntm import NFNTM

ENGINES: dict[str, Any] = {"`nfntm`": NFNTM(random_state=0), "`itree-topics`": NestedHDP(threads=1, random_state=0)}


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
    trends()
