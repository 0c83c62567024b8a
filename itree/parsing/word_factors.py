"""The parts of the parser that read words, tags and positions. Split and unsplit grammars share them."""

import numpy as np

from itree.classes.lexicon import Entries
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
        context, outcome = np.divmod(cells, self._tag_count)
        _, context_of, distinct = np.unique(context, return_inverse=True, return_counts=True)
        mass = HEAD_WORD_SMOOTHING * distinct
        total = np.bincount(context_of, counts) + mass
        self._weights = np.column_stack([counts / total[context_of], (mass / total)[context_of]])
        head_and_side, previous = np.divmod(context, self._tag_count)
        self._head, side = np.divmod(head_and_side, 2)
        self._cells = np.column_stack([side, previous, outcome]).astype(np.intp)

    def cells(self, lemmas: np.ndarray, tags: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each node's range of cells; each cell's side, previous tag and outcome; and its `weight` and `share`."""
        keys = lemmas * self._tag_count + tags
        return np.searchsorted(self._head, np.column_stack([keys, keys + 1])), self._cells, self._weights


class TagContext:
    """A bigram tagger. It rules out unlikely tags, and tells the chart what the neighbouring words say."""

    def __init__(self, tags: np.ndarray, first: np.ndarray) -> None:
        size, last = tags.max() + 1, np.roll(first, -1)
        pairs = count((size, size), np.where(first, 0, np.roll(tags, 1)), tags)
        pairs[:, 0] = np.bincount(tags[last], minlength=size)
        self.share = (pairs.sum(0) / pairs.sum()).astype(float)
        self._transition = witten_bell(pairs, self.share, 1.0)

    def ratios(self, emission: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """p(the sentence's other words, tag), scaled, for each word, from p(word | tag) up to a factor a word."""
        (ahead, behind), transition = np.empty((2, *emission.shape)), self._transition.astype(float)
        ahead[starts[:-1]], behind[starts[1:] - 1], lengths = transition[0], transition[:, 0], np.diff(starts)
        for done in range(1, lengths.max()):
            early, late = starts[:-1][lengths > done] + done, starts[1:][lengths > done] - 1 - done
            forward = (ahead[early - 1] * emission[early - 1]) @ transition
            backward = (behind[late + 1] * emission[late + 1]) @ transition.T
            ahead[early], behind[late] = (each / each.sum(1, keepdims=True) for each in (forward, backward))
        return ahead * behind


def lemma_numbers(entries: Entries) -> np.ndarray:
    """For each entry, a number shared by the known words that differ only in case; −1 for an unknown word."""
    lemmas = np.unique([word.lower() for word in entries.vocabulary], return_inverse=True)[1]
    return np.concatenate([lemmas, lemmas, np.full(len(entries.shorter), -1)])
