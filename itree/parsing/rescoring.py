"""Discriminative second opinions for the generative parser: on each word's tag, and on its head."""

from collections.abc import Sequence

import numpy as np
from scipy.special import log_softmax

from itree.classes.contexts import BY_SPELLING, NOBODY, Relatives, distance_band, of, word_atoms
from itree.classes.lexicon import ranges
from itree.classes.loglinear import Atoms, LogLinear
from itree.data.treebank import is_punctuation

_ARC_TEMPLATES = """distance+tag side+head_tag+tag distance+head_tag+tag side+head_word+tag side+head_tag+word
    side+head_word+word distance+word distance+head_word side+head_suffix2+suffix2 side+head_tag+tag+suffix2
    side+head_tag+head_suffix2+tag distance+head_tag+word side+head_tag+head_next_tag+previous_tag+tag
    side+head_previous_tag+head_tag+previous_tag+tag side+head_tag+head_next_tag+tag+next_tag
    side+head_previous_tag+head_tag+tag+next_tag distance+head_tag+tag+previous_tag distance+head_tag+tag+next_tag
    distance+head_tag+tag+head_previous_tag distance+head_tag+tag+head_next_tag side+head_tag+tag+previous_word
    side+head_tag+tag+head_previous_word side+head_word+previous_word side+head_word+tag+previous_tag
    side+head_tag+tag+next_word side+head_tag+tag+head_next_word side+head_tag+tag+marks side+head_tag+word+marks
    side+head_tag+tag+like_heads side+head_tag+tag+like_words side+head_tag+tag+clauses side+head_tag+word+clauses
    side+head_tag+tag+marks+clauses+like_heads side+head_tag+tag+head_clauses_before side+head_shape+shape+distance
    side+head_tag+tag+marker side+head_word+marker+tag side+head_tag+tag+marker+head_marker
    side+head_tag+tag+head_marker"""
_NEAR, _FAR_CANDIDATES, _MOST_WORDS = 4, 5, 300_000  # training sees the near words, and about so many others
_MARKER_SHARE, _MARKER_REACH, _CLAUSE_SHARE = 0.5, 5, 0.1


class Rescorer:
    def __init__(self, words: Sequence[str], first: np.ndarray, tags: np.ndarray, heads: np.ndarray) -> None:
        end = len(words) if len(words) <= _MOST_WORDS else np.flatnonzero(first[:_MOST_WORDS])[-1]
        size, words, first, tags, heads = tags.max() + 1, words[:end], first[:end], tags[:end], heads[:end]
        self._tagger = LogLinear(BY_SPELLING, word_atoms(words, first), tags, size, rate=0.3)
        head, counts, own = Relatives.within(first, heads).head, np.bincount(tags, minlength=size) + 1, np.arange(end)
        # Tags that often head a sentence, as verbs do; and those that mostly open a phrase, as prepositions do.
        self._is_clause = np.bincount(tags[heads == 0], minlength=size) > _CLAUSE_SHARE * counts
        opens = Relatives.within(first, heads).first_child[head] == own
        varied = np.bincount(tags[np.unique(words, return_index=True)[1]], minlength=size) > 0.05 * counts + 30
        self._is_marker = ~varied & (np.bincount(tags, opens & (head > own), size) > _MARKER_SHARE * counts)

        starts, sentence = np.append(np.flatnonzero(first), end), first.cumsum() - 1
        child, candidate = ranges(starts[sentence], starts[sentence + 1])
        chance = _FAR_CANDIDATES / np.maximum(np.diff(starts)[sentence[child]] - 2 * _NEAR, 1)
        near = np.abs(candidate - child) <= _NEAR
        kept = near | (candidate == head[child]) | (np.random.default_rng(0).random(len(child)) < chance)
        child, candidate = child[kept], np.where(candidate == child, NOBODY, candidate)[kept]
        groups = np.searchsorted(child, np.arange(end + 1))
        answers = np.flatnonzero(candidate == head[child]) - groups[:-1]
        self._arcs = LogLinear(
            _ARC_TEMPLATES, self._arc_atoms(words, first, tags, candidate, child), answers, starts=groups
        )

    def tag_probabilities(self, words: Sequence[str]) -> np.ndarray:
        return np.exp(self._tagger.log_probabilities(word_atoms(words, np.arange(len(words)) == 0)))

    def arc_log_probabilities(self, words: Sequence[str], tags: np.ndarray) -> np.ndarray:
        """log p(head | child), by head and child; the last head is the root."""
        count = len(words)
        head, child = np.divmod(np.arange((count + 1) * count), count)
        atoms = self._arc_atoms(words, np.arange(count) == 0, tags, np.where(head == count, NOBODY, head), child)
        return log_softmax(np.where(head == child, -1e4, self._arcs.scores(atoms)[:, 0]).reshape(-1, count), axis=0)

    def _arc_atoms(
        self, words: Sequence[str], first: np.ndarray, tags: np.ndarray, head: np.ndarray, child: np.ndarray
    ) -> Atoms:
        own, places = word_atoms(words, first, tag=tags), np.arange(len(words))
        start, clause = np.maximum.accumulate(places * first), self._is_clause[tags]
        marker = np.append(NOBODY, np.maximum.accumulate(np.where(self._is_marker[tags], places, NOBODY))[:-1])
        own["marker"] = of(own["word"], np.where(marker >= np.maximum(start, places - _MARKER_REACH), marker, NOBODY))
        own["clauses_before"] = np.minimum((passed := clause.cumsum() - clause) - passed[start], 2)
        names = [
            "word",
            "tag",
            "suffix2",
            "shape",
            "previous_tag",
            "next_tag",
            "previous_word",
            "next_word",
            "marker",
            "clauses_before",
        ]
        own = {name: own[name].astype(np.int32) for name in names}
        atoms = {name: own[name][child] for name in names} | {
            f"head_{name}": of(own[name], head).astype(np.int32) for name in names
        }
        other = np.where(head == NOBODY, start[child] - 1, head)
        low, high = np.minimum(other, child) + 1, np.maximum(other, child)

        def between(keys: np.ndarray, wanted: np.ndarray | int) -> np.ndarray:
            """How many words between the two have the wanted key, up to 2."""
            found, base = np.sort(keys.astype(np.int64) * len(words) + places), np.int64(wanted) * len(words)
            return (np.searchsorted(found, base + high) - np.searchsorted(found, base + low)).clip(0, 2).astype(np.int8)

        offset = np.where(head == NOBODY, 0, child - head)
        return atoms | {
            "side": np.sign(offset).astype(np.int8),
            "distance": distance_band(offset).astype(np.int8),
            "marks": between(np.array(list(map(is_punctuation, words))), 1),
            "clauses": between(clause, 1),
            "like_heads": between(tags, atoms["head_tag"]),
            "like_words": between(tags, atoms["tag"]),
        }
