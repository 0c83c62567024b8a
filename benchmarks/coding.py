"""Learning from a person's codes, with gold labels in the person's place: `python -m benchmarks.coding [PART...]`."""

import sys
from functools import cache
from typing import Any

import numpy as np
import pandas
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from benchmarks.common import print_header, print_row
from benchmarks.corpora import ENGINES
from benchmarks.hierarchies import labelled
from itree.data.english_vectors import embed_english


@cache
def intents() -> tuple[pandas.DataFrame, pandas.DataFrame]:
    """A codebook with one example a category, and the other rows."""
    corpus, labels, _ = labelled("intents")
    table = pandas.DataFrame({"name": labels, "example": corpus.texts}).sample(frac=1, random_state=0)
    is_given = ~table["name"].duplicated()
    return table[is_given], table[~is_given].rename(columns={"example": "text"}).reset_index(drop=True)


@cache
def first_model(kind: Any) -> Any:
    return kind(codebook=intents()[0], random_state=0).fit(intents()[1]["text"])


def coded(model: Any, rows: Any) -> Any:
    return model.edit(code={row: intents()[1]["name"][int(row)] for row in rows})


def is_right(model: Any) -> np.ndarray:
    weights, table = model.document_weights(subtrees=True), model.topics().dropna(subset="name")
    return table["name"][weights[table.index].idxmax(axis=1)].to_numpy() == intents()[1]["name"].to_numpy()


def learning() -> None:
    """A random tenth is coded. Logistic regression has those rows, the examples, and the best of three penalties."""
    (codebook, table), rng = intents(), np.random.default_rng(1)
    rows = rng.choice(len(table), len(table) // 10, replace=False)
    others, known = table.drop(rows), pandas.concat([table.loc[rows], codebook.rename(columns={"example": "text"})])
    fits = (
        LogisticRegression(C=c, max_iter=500).fit(embed_english(known["text"]), known["name"]) for c in (10, 100, 1000)
    )
    baseline = max(each.score(embed_english(others["text"]), others["name"]) for each in fits)
    print_header("Accuracy on the other rows", "Before", "After", "Logistic regression")
    for engine, kind in ENGINES.items():
        models = first_model(kind), coded(first_model(kind), rows)
        print_row(engine, *(f"{is_right(model)[others.index].mean():.3f}" for model in models), f"{baseline:.3f}")


def choosing() -> None:
    """Three rounds of 250 documents."""
    print_header("Accuracy on all rows", "Coded at random", "Coded as `to_review` says")
    for engine, kind in ENGINES.items():
        random = chosen = first_model(kind)
        for rows in np.random.default_rng(1).choice(len(intents()[1]), (3, 250), replace=False):
            random, chosen = coded(random, rows), coded(chosen, chosen.to_review(len(rows)).index)
        print_row(engine, *(f"{is_right(model).mean():.3f}" for model in (random, chosen)))


def several() -> None:
    """After a tenth is coded, 1,000 new texts each join two rows of different categories."""
    table, rng = intents()[1], np.random.default_rng(1)
    rows, (first, second) = rng.choice(len(table), len(table) // 10, replace=False), rng.choice(len(table), (2, 1000))
    texts, names = table["text"].to_numpy(), table["name"].to_numpy()
    print_header("Precision / recall of the codes", "Joined texts", "Single texts")
    for engine, kind in ENGINES.items():
        model, cells = coded(first_model(kind), rows), []
        categories = model.topics()["name"].dropna()
        for new, parts in ((texts[first] + " and " + texts[second], (first, second)), (texts[first], (first,))):
            codes = model.codes(list(new))[categories.index].to_numpy()
            truth = np.any([names[part, None] == categories.to_numpy() for part in parts], axis=0)
            cells.append(f"{codes[truth].sum() / codes.sum():.2f} / {codes[truth].mean():.2f}")
        print_row(engine, *cells)


if __name__ == "__main__":
    with threadpool_limits(1):
        for part in sys.argv[1:] or ["learning", "choosing", "several"]:
            globals()[part]()
