"""A fitted tree model as data frames."""

import numpy as np
import pandas
from scipy import sparse

from itree.classes.lists import WholeListModel
from itree.classes.result import TreeResult
from itree.classes.tagger import Tagger


def trained_words(run: TreeResult) -> pandas.DataFrame:
    """Words and sentences count from 1."""
    starts = np.array([sentence.start for sentence in run.treebank.sentences])
    sentence = np.searchsorted(starts, run.positions, "right")
    word = run.positions - starts[sentence - 1] + 1
    return pandas.DataFrame({"sentence": sentence, "word": word, "form": run.trained(run.treebank.words)})


def word_posteriors(run: TreeResult) -> pandas.DataFrame:
    """A row with no class has the chance of one that the run lacks."""
    rest = (1 - run.probabilities.sum(1)).round(9)
    cells = sparse.hstack([run.probabilities, sparse.csr_array(rest[:, None])], format="csr").sorted_indices().tocoo()
    columns = {"class": np.array([*run.numbered[0], None], object)[cells.col], "probability": cells.data}
    return trained_words(run).iloc[cells.row].reset_index(drop=True).assign(**columns)


def class_words(run: TreeResult) -> pandas.DataFrame:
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
