"""A binary hierarchy over a run's classes. It is read off the finished run by greedy merging, and is not sampled."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.special import xlogy

from itree.classes.contexts import Neighbours, Relatives, of, spelling_atoms
from itree.classes.labels import label_tag
from itree.data.treebank import number_values

_MOST_CONTEXTS = 1500


class Hierarchy(NamedTuple):
    names: list[str]
    merges: list[tuple[int, int]]  # in order; the merged class goes on under the first number

    @classmethod
    def of(cls, labels: Sequence[str], words: Sequence[str], first: np.ndarray, heads: np.ndarray | None) -> Self:
        """Each step joins the two classes whose contexts then lose least likelihood (Slonim and Tishby, 1999).

        Subclasses of one tag are joined before any of two.
        """
        names, classes = number_values(labels)
        counts, sizes = _context_counts(classes, words, first, heads), np.bincount(classes).astype(float)
        tags, total = number_values(list(map(label_tag, names)))[1], counts.sum()

        def log_likelihood(rows: np.ndarray) -> np.ndarray:
            totals = rows.sum(-1)
            return xlogy(rows, rows).sum(-1) - xlogy(totals, totals)

        def losses(k: int, others: np.ndarray) -> np.ndarray:
            loss = own[k] + own[others] - log_likelihood(counts[k] + counts[others])
            return loss + total * (tags[others] != tags[k])  # which is more than any loss

        own, loss, merges = log_likelihood(counts), np.full((len(names),) * 2, np.inf), []
        for k in range(1, len(names)):
            loss[k, :k] = loss[:k, k] = losses(k, np.arange(k))
        for _ in names[1:]:
            kept, gone = sorted(map(int, np.unravel_index(loss.argmin(), loss.shape)), key=lambda k: -sizes[k])
            counts[kept] += counts[gone]
            sizes[kept] += sizes[gone]
            own[kept], loss[gone], loss[:, gone] = log_likelihood(counts[kept]), np.inf, np.inf
            others = np.flatnonzero(np.isfinite(loss[kept]))
            loss[kept, others] = loss[others, kept] = losses(kept, others)
            merges.append((kept, gone))
        return cls(names, merges)

    def bit_strings(self, classes: int | None = None) -> dict[str, str]:
        """Each class's path from the top, as far as it goes in the cut that has so many `classes`."""
        bits = [""] * len(self.names)
        for count, (kept, gone) in enumerate(reversed(self.merges), 2):
            apart = classes is None or count <= classes
            bits[kept], bits[gone] = bits[kept] + "0" * apart, bits[kept] + "1" * apart
        return dict(zip(self.names, bits, strict=True))


def _context_counts(
    classes: np.ndarray, words: Sequence[str], first: np.ndarray, heads: np.ndarray | None
) -> np.ndarray:
    """For each class: its words' shapes, and the classes of their relatives in a tree or neighbours in a sequence."""
    others: tuple[np.ndarray, ...] = Neighbours.within(first)[:2]
    if heads is not None:
        tree = Relatives.within(first, heads)
        others = tree.head, tree.first_child, tree.last_child, tree.left_sibling, tree.right_sibling
    contexts = [spelling_atoms(words)["shape"], *(2 * of(classes, at) + (at > np.arange(len(at))) for at in others)]
    columns = (np.unique(values, return_inverse=True)[1] for values in contexts)
    tables = [sparse.coo_array((np.ones(len(classes)), (classes, column))) for column in columns]
    counts = sparse.hstack(tables, format="csc")
    return counts[:, np.argsort(-counts.sum(0), kind="stable")[:_MOST_CONTEXTS]].toarray()
