"""What only the training documents can tell of each topic. It is gathered a block at a time."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from itree.data.cooccurrence import presence
from itree.data.corpus import Corpus
from itree.metrics.coherence import TOP_SIZES, topic_coherence
from itree.topics.doc_topics import Weighed
from itree.topics.forest import TopicForest

EXAMPLES, OPENING_LENGTH = 4, 80
LEAST_TYPICAL = 0.15  # the weight of a topic's subtree in a document that is typical of it
# Characters: of a typical document, at least and at most; of all those; and of all the documents' ids and openings.
EXCERPT_LENGTHS, EXCERPTS_IN_ALL, OPENINGS_IN_ALL = (280, 3000), 1_000_000, 4_000_000
_SHORT = 10  # words; a shorter document is a poor example, however pure


def opening(corpus: Corpus, counts: Any, vocabulary: list[str], at: int, length: int = OPENING_LENGTH) -> str:
    """The start of a document, or with no text its commonest words."""
    if corpus.texts is not None:
        text = " ".join(corpus.texts[at][: 4 * length].split())
    else:
        own = slice(*counts.indptr[at : at + 2])
        text = " ".join(
            vocabulary[word] for word in counts.indices[own][np.argsort(-counts.data[own], kind="stable")[:25]]
        )
    return text[:length] + "…" * (len(text) > length)


class Evidence:
    def __init__(self, forest: TopicForest) -> None:
        self._forest, self._lineage, self._done = forest, forest.lineage().astype(float), 0
        # For each topic, its candidates' scores, weights and numbers.
        self._best = np.zeros((3, 0, len(forest)))
        self.holders = np.zeros((len(forest), len(forest.vocabulary) + 1), np.int32)

    def add(self, block: Weighed, counts: Any) -> None:
        """`holders` counts the documents that have a topic as their heaviest: with each word, and then in all."""
        rows, lengths = np.flatnonzero(~block.empty), counts.sum(1)
        homes = sparse.csr_array(
            (np.ones(len(rows), np.int32), (block.weights.argmax(1)[rows], rows)), block.shape[::-1]
        )
        self.holders += np.column_stack([(homes @ (counts > 0)).toarray(), homes.sum(1)])
        below = self._lineage.T @ block.weights.T
        scores = below * (~block.empty * (lengths + 0.1) / (lengths + _SHORT))
        top = np.argpartition(-scores, min(5 * EXAMPLES, len(lengths)) - 1)[:, : 5 * EXAMPLES]
        found = np.stack(
            [np.take_along_axis(scores, top, 1).T, np.take_along_axis(below, top, 1).T, self._done + top.T]
        )
        best = np.concatenate([self._best, found], 1)
        self._best = np.take_along_axis(best, np.lexsort((best[2], -best[0]), axis=0)[None, : 5 * EXAMPLES], 1)
        self._done += len(lengths)

    def describe(self, blocks: Iterable[Corpus], counts: Any, sample: Any) -> tuple[list[dict[str, Any]], list[str]]:
        """Each topic's coherence on the `sample` and its typical documents; and the first documents' opening words."""
        forest, wanted, openings = self._forest, set(self._best[2].astype(int).flat), list[str]()
        length, found, done, size = int(np.clip(EXCERPTS_IN_ALL / (EXAMPLES * len(forest)), *EXCERPT_LENGTHS)), {}, 0, 0

        for block in blocks:
            excerpt = partial(opening, block, counts[done : done + len(block)], forest.vocabulary)
            for at in range(len(block) if size < OPENINGS_IN_ALL else 0):
                openings.append(excerpt(at))
                size += len(openings[-1].encode()) + len(block.ids[at])
            for at in wanted.intersection(range(done, done + len(block))):
                found[at] = block.ids[at - done], excerpt(at - done, length)
            done += len(block)

        def examples(topic: int) -> list[dict[str, Any]]:
            distinct: dict[str, dict[str, Any]] = {}
            for score, weight, at in self._best[:, :, topic].T:
                if score > 0 and weight >= LEAST_TYPICAL:
                    key, text = found[int(at)]
                    distinct.setdefault(text, {"doc": key, "weight": round(float(weight), 3), "text": text})
            return list(distinct.values())[:EXAMPLES]

        present, top = presence(sample), np.argsort(-forest.topic_word, 1, kind="stable")[:, : max(TOP_SIZES)]
        return [
            {"npmi": topic_coherence(present, top[t]), "documents": examples(t)} for t in range(len(forest))
        ], openings
