"""The parts of the parser that read words, tags and positions. Split and unsplit grammars share them."""

import numpy as np

from itree.classes.lexicon import Entries, ranges
from itree.parsing.derivations import Derivations, count, witten_bell

# Chosen on development data.
HEAD_WORD_SMOOTHING = 7.0


class HeadWords:
    """A child's tag given the head *word* with its tag, the side and the previous child's tag.

    p = `weight` + `share` × the grammar's probability, which is Witten–Bell interpolation.
    """

    def __init__(self, trees: Derivations, tags: np.ndarray, lemmas: np.ndarray) -> None:
        tags, self._tag_count = np.append(tags, 0), tags.max() + 1
        head = lemmas[trees.head].astype(np.int64) * self._tag_count + tags[trees.head]
        context = (head * 2 + trees.side) * self._tag_count + tags[trees.previous]
        cells, counts = np.unique(context * self._tag_count + tags[trees.outcome], return_counts=True)
        context, self._outcome = np.divmod(cells, self._tag_count)
        _, context_of, distinct = np.unique(context, return_inverse=True, return_counts=True)
        mass = HEAD_WORD_SMOOTHING * distinct
        total = np.bincount(context_of, counts) + mass
        self._weight, self._share = counts / total[context_of], (mass / total)[context_of]
        head_and_side, self._previous = np.divmod(context, self._tag_count)
        self._head, self._side = np.divmod(head_and_side, 2)

    def tables(self, lemmas: np.ndarray, tags: np.ndarray, local: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`share[node, side, previous]` and `weight[node, side, previous, outcome]`.

        `local` numbers the sentence's tags from 0, and sends all others to one last, unused place.
        """
        keys = lemmas * self._tag_count + tags
        node, cell = ranges(np.searchsorted(self._head, keys), np.searchsorted(self._head, keys, "right"))
        places, context = local.max() + 1, (node, self._side[cell], local[self._previous[cell]])
        share, weight = (
            np.ones((len(keys), 2, places), np.float32),
            np.zeros((len(keys), 2, places, places), np.float32),
        )
        share[context], weight[*context, local[self._outcome[cell]]] = self._share[cell], self._weight[cell]
        return share, weight


class TagContext:
    """A bigram tagger. It rules out unlikely tags, and tells the chart what the neighbouring words say."""

    def __init__(self, tags: np.ndarray, first: np.ndarray) -> None:
        size, last = tags.max() + 1, np.roll(first, -1)
        pairs = count((size, size), np.where(first, 0, np.roll(tags, 1)), tags)
        pairs[:, 0] = np.bincount(tags[last], minlength=size)
        self.share = (pairs.sum(0) / pairs.sum()).astype(float)
        self._transition = witten_bell(pairs, self.share, 1.0)

    def ratios(self, emission: np.ndarray) -> np.ndarray:
        """p(the other words, tag), scaled, for each word, from p(word | tag) up to a factor a word."""
        ahead, behind = np.empty((2, *emission.shape))
        forward, backward = self._transition[0], self._transition[:, 0]
        for index in range(len(emission)):
            ahead[index], behind[-1 - index] = forward, backward
            forward, backward = (
                (forward * emission[index]) @ self._transition,
                self._transition @ (backward * emission[-1 - index]),
            )
            forward /= forward.sum()
            backward /= backward.sum()
        return ahead * behind


def lemma_numbers(entries: Entries) -> np.ndarray:
    """For each entry, a number shared by the known words that differ only in case; −1 for an unknown word."""
    lemmas = np.unique([word.lower() for word in entries.vocabulary], return_inverse=True)[1]
    return np.concatenate([lemmas, lemmas, np.full(len(entries.shorter), -1)])
