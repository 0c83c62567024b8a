"""A fitted tree model as data frames."""

import numpy as np
import pandas

from itree.classes.lists import WholeListModel
from itree.classes.tagger import Tagger
from itree.classes.tree_run import TreeRun


def word_posteriors(run: TreeRun) -> pandas.DataFrame:
    """The share of all chains' late samples that put each word in each class. Words and sentences count from 1."""
    names, numbers = np.unique(run.sample_labels, return_inverse=True)
    by_chain = zip(numbers.reshape(run.sample_labels.shape), run.samples, strict=True)
    drawn = np.concatenate([number[samples] for number, samples in by_chain])
    cells, counts = np.unique(run.positions * len(names) + drawn, return_counts=True)
    position, label = np.divmod(cells, len(names))
    starts = np.array([sentence.start for sentence in run.treebank.sentences])
    sentence = np.searchsorted(starts, position, "right")
    columns = {"sentence": sentence, "word": position - starts[sentence - 1] + 1}
    columns |= {"form": np.array(run.treebank.words, object)[position], "class": names[label]}
    return pandas.DataFrame(columns | {"probability": counts / len(drawn)})


def class_words(run: TreeRun) -> pandas.DataFrame:
    words = pandas.DataFrame({"class": run.trained(run.labels), "word": run.trained(run.treebank.words)})
    table = words.value_counts().reset_index().sort_values(["class", "count", "word"], ascending=[True, False, True])
    return table.assign(share=table["count"] / table.groupby("class")["count"].transform("sum")).reset_index(drop=True)


def transitions(tagger: Tagger) -> pandas.DataFrame:
    """For simultaneous children, these are the draws that open a table, and their counts are expected ones."""
    tables = []
    for side, model in zip(("left", "right"), tagger.sides, strict=True):
        chain = model.base if isinstance(model, WholeListModel) else model
        head, previous, child, count, probability = chain.cells()
        named = {"side": side, "head": np.array(["ROOT", *tagger.names[1:]])[head]}
        named |= {"previous": np.array(["START", *tagger.names[1:]])[previous]} if chain.markov else {}
        named |= {"child": np.array(["STOP", *tagger.names[1:]])[child], "count": count, "probability": probability}
        tables.append(pandas.DataFrame(named))
    return pandas.concat([table for table in tables if len(table)], ignore_index=True)
