"""Words given classes, as one normalised distribution over known and unknown words.

Every word is read as one *entry*: itself if training had it; else a variant of the known word that differs only in
case; else its *ending*, which is its shape, any class that it has in plain text, and the longest suffix that rare
training words share with those. The entries depend on no model, so all runs of one treebank and one text predict the
same set of outcomes.
"""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from itree.classes.text_classes import NO_CLASS, TextClasses
from itree.data.spelling import is_capitalised, shape
from itree.data.treebank import number_values

# Words seen this often or less stand in for unknown ones.
RARE = 5
_LONGEST_SUFFIX = 4
_LEAST_WORDS_AN_ENDING = 2
# Pseudo-counts: an ending's classes lean on the next shorter ending's, and a word's on its ending's.
_ENDING_SMOOTHING = 8.0
_WORD_SMOOTHING = 0.6
_BLOCK = 2048


class Entries:
    """Numbers the entries: known words, then their case variants, then endings."""

    def __init__(self, words: Sequence[str], first: np.ndarray, text: TextClasses | None = None) -> None:
        """`first` marks the words that start a sentence."""
        self._text = text
        self.vocabulary, self.word_of = number_values(words)
        self.size = len(self.vocabulary)
        self.frequency = np.bincount(self.word_of)
        self._known = {word: index for index, word in enumerate(self.vocabulary)}
        self._by_lower = {self.vocabulary[index].lower(): int(index) for index in self.frequency.argsort(kind="stable")}

        only_first = np.bincount(self.word_of, first) == self.frequency
        paths = [self._endings(word, bool(flag)) for word, flag in zip(self.vocabulary, only_first, strict=True)]
        self.rare = self.frequency <= max(RARE, self.frequency.min())
        shared = Counter(ending for path, rare in zip(paths, self.rare, strict=True) if rare for ending in path)
        endings = [ending for ending, count in shared.items() if count >= _LEAST_WORDS_AN_ENDING or not ending]
        self._ending = {ending: index for index, ending in enumerate(endings)}
        numbered = [[self._ending[ending] for ending in path if ending in self._ending] for path in paths]
        self.ending_of = np.array([path[-1] for path in numbered])
        self.shorter = np.zeros(len(endings), int)  # an ending comes after its shorter one
        for path in numbered:
            self.shorter[path[1:]] = path[:-1]
        pairs = np.array([(ending, word) for word, path in enumerate(numbered) for ending in path if self.rare[word]])
        self.words_with_ending = sparse.csr_array((np.ones(len(pairs)), tuple(pairs.T)), (len(endings), self.size))

    def _endings(self, word: str, first: bool) -> list[str]:
        """From the most general to the most specific. A capital says less at the start of a sentence."""
        endings, lower = ["", f"{shape(word)}/{is_capitalised(word) * (1 + first)}/"], word.lower()
        if self._text and (in_text := self._text.of([word])[0, 0]) != NO_CLASS:
            endings.append(f"{in_text}:{endings[-1]}")
        return endings + [endings[-1] + lower[-size:] for size in range(1, min(_LONGEST_SUFFIX, len(lower)) + 1)]

    def find(self, word: str, first: bool) -> int:
        if word in self._known:
            return self._known[word]
        if word.lower() in self._by_lower:
            return self.size + self._by_lower[word.lower()]
        known = [ending for ending in self._endings(word, first) if ending in self._ending]
        return 2 * self.size + self._ending[known[-1]]

    def sentence(self, words: Sequence[str]) -> np.ndarray:
        return np.array([self.find(word, index == 0) for index, word in enumerate(words)])

    def probabilities(self) -> np.ndarray:
        """p(entry). Unknown words get the share of the words seen once, and case variants their part of that."""
        once = self.frequency == 1
        spellings = Counter(word.lower() for word in self.vocabulary)
        varied = np.array([spellings[word.lower()] > 1 for word in self.vocabulary])
        unknown = (once.sum() + 1) / (self.frequency.sum() + 2)
        variant = unknown * ((once & varied).sum() + 1) / (once.sum() + 2)
        reachable = np.bincount(list(self._by_lower.values()), minlength=self.size) * np.sqrt(self.frequency)
        endings = np.bincount(self.ending_of[self.rare], minlength=len(self.shorter)) + 0.5
        parts = ((self.frequency, 1 - unknown), (reachable, variant), (endings, unknown - variant))
        return np.concatenate([share * weights / weights.sum() for weights, share in parts])


class Lexicon:
    """p(class | entry) from smoothed counts, and p(entry | class) from that by Bayes' rule."""

    def __init__(
        self, entries: Entries, samples: np.ndarray, class_count: int, smoothing: float = _WORD_SMOOTHING
    ) -> None:
        """`samples` has one or more rows of the training words' classes, whose counts are averaged."""
        self.entries, self._smoothing = entries, smoothing
        cells = (np.tile(entries.word_of, len(samples)), samples.ravel())
        self._counts = sparse.csr_array((np.full(samples.size, 1 / len(samples)), cells), (entries.size, class_count))
        self._counts.sum_duplicates()
        self.entry_probability = entries.probabilities()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_by_ending"}  # large, and quickly made

    @cached_property
    def _by_ending(self) -> np.ndarray:
        """p(class | ending). A rare word counts once, however often it occurs."""
        entries, used = self.entries, self._counts.sum(0) > 0
        table = (entries.words_with_ending @ (self._counts / entries.frequency[:, None])).toarray()
        for ending, row in enumerate(table):
            row += _ENDING_SMOOTHING * table[entries.shorter[ending]] if ending else used / used.sum()
            row /= row.sum()
        return table

    def _sources(self, entry: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each entry's ending, its known word, and how much each of that word's counts weighs."""
        size, word = self.entries.size, entry % self.entries.size
        # The known word is weaker evidence for its case variant: it counts as two occurrences.
        evidence = np.where(entry < size, 1.0, (entry < 2 * size) * 2 / self.entries.frequency[word])
        return np.where(entry < 2 * size, self.entries.ending_of[word], entry - 2 * size), word, evidence

    def weights(self, entry: np.ndarray, classes: np.ndarray) -> np.ndarray:
        """p(class | entry) for these pairs, up to a factor for each entry."""
        ending, word, evidence = self._sources(entry)
        return self._smoothing * self._by_ending[ending, classes] + evidence * self._counts[word, classes]

    def classes_given(self, entry: np.ndarray) -> np.ndarray:
        """p(class | entry), a row for each entry."""
        ending, word, evidence = self._sources(entry)
        rows = self._smoothing * self._by_ending[ending] + evidence[:, None] * self._counts[word].toarray()
        return rows / rows.sum(1, keepdims=True)

    def emissions(self, least: float) -> sparse.csr_array:
        """p(entry | class), with columns that sum to 1 over all entries.

        A class that training never gave the word, and that is under `least` times as likely as its best, gets none.
        """
        blocks = []
        for start in range(0, len(self.entry_probability), _BLOCK):
            entry = np.arange(start, min(start + _BLOCK, len(self.entry_probability)))
            rows = self.classes_given(entry)
            seen = (self._counts[entry % self.entries.size].toarray() > 0) & (entry < self.entries.size)[:, None]
            kept = seen | (rows >= least * rows.max(1, keepdims=True))
            blocks.append(sparse.csr_array(rows * kept * self.entry_probability[entry, None]))
        joint = sparse.vstack(blocks, format="csr")
        joint.data /= joint.sum(0)[joint.indices]
        return joint


def ranges(starts: np.ndarray, stops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All ranges in one array, after the number of the range that each element is from."""
    owner = np.repeat(np.arange(len(starts)), stops - starts)
    return owner, np.arange(len(owner)) + (stops - (stops - starts).cumsum())[owner]
