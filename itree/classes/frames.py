"""What a word takes. Its *frame* is the set of its children's relations, of those that words of its tag select.

No relation is named here. A tag selects a relation if a word's lemma helps to predict whether it has such a child, as
a verb's does for objects and not for adverbs. Likewise for a relation with its *marker*, as in `obl(on)`: the child's
case, or a function word below it.
"""

from collections import Counter, defaultdict
from collections.abc import Container, Sequence

import numpy as np
import pandas

from itree.classes.contexts import NOBODY, Relatives
from itree.data.treebank import (
    DEPREL,
    FEATS,
    LEMMA,
    Sentence,
    Treebank,
    features_of,
    is_punctuation,
    number_values,
    sentence_starts,
    word_positions,
)

_LEAST_GAIN = 0.1  # the share of the log loss that the lemma saves, leaving each word out in turn
_LEAST_SHARE, _LEAST_COUNT = 0.015, 10  # of the tag's words that have such a child
_LEAST_MARKER_GAIN, _LEAST_MARKED_SHARE = 0.17, 0.005
_SMOOTHINGS = 1, 3, 10
_OFTEN, _MOSTLY = 0.7, 0.9
_LISTED = 8
Member = tuple[str, str]  # a relation, and its marker or ""


def lemmas_of(treebank: Treebank, sentences: Sequence[Sentence]) -> list[str]:
    """A word with none stands for itself."""
    given = list(treebank.column(LEMMA))
    return [treebank.words[at].lower() if given[at] == "_" else given[at] for at in word_positions(sentences).tolist()]


def members_of(treebank: Treebank, sentences: Sequence[Sentence], detailed: bool = True) -> list[set[Member]]:
    """All that each word's frame might have. Earlier runs are not `detailed`: they have bare relations of any child."""
    positions, relations, features = word_positions(sentences), *map(list, map(treebank.column, (DEPREL, FEATS)))
    head = Relatives.within(sentence_starts(sentences), np.array(treebank.heads)[positions]).head.tolist()
    children = [
        (word, relations[at] if detailed else relations[at].partition(":")[0], features_of(features[at]).get("Case"))
        for word, at in enumerate(positions.tolist())
        if head[word] != NOBODY and relations[at] != "_" and not (detailed and is_punctuation(treebank.words[at]))
    ]
    heads, uses = {head[word] for word, _, _ in children}, Counter(relation for _, relation, _ in children)
    leaves = Counter(relation for word, relation, _ in children if word not in heads)
    cased = Counter(relation for _, relation, case in children if case)  # in English, only pronouns are
    function_words, lemmas = defaultdict(list), lemmas_of(treebank, sentences)
    for word, relation, _ in children:
        if leaves[relation] >= _MOSTLY * uses[relation]:
            function_words[head[word]].append(lemmas[word])
    members: list[set[Member]] = [set() for _ in head]
    for word, relation, case in children:
        case = case if case and cased[relation] > _OFTEN * uses[relation] else ""
        markers = ["", *function_words[word], case] if detailed else [""]
        members[head[word]].update((relation, marker) for marker in markers)
    return members


def selected_members(
    members: Sequence[set[Member]], lemmas: Sequence[str], tags: Sequence[str]
) -> dict[str, list[Member]]:
    """For each tag that selects some."""
    lemma_of, tag_of = number_values(lemmas)[1], np.array(tags)
    selected: dict[str, list[Member]] = {}
    for tag in sorted(set(tags)):
        rows, having = np.flatnonzero(tag_of == tag), defaultdict(list)
        for at, word in enumerate(rows.tolist()):
            for member in members[word]:
                having[member].append(at)
        has = {
            member: np.bincount(own, minlength=len(rows)) > 0
            for member, own in sorted(having.items())
            if len(own) >= max(_LEAST_COUNT, (_LEAST_MARKED_SHARE if member[1] else _LEAST_SHARE) * len(rows))
        }
        own = [member for member in has if _is_predicted(has[member], lemma_of[rows])]
        # A lemma predicts `obj(the)` only as it predicts `obj`, so a marker is judged where its relation is.
        own = [
            (relation, marker)
            for relation, marker in own
            if not marker
            or _is_marker(has[relation, marker][having[relation, ""]], lemma_of[rows[having[relation, ""]]])
        ]
        selected |= {tag: own} if own else {}
    return selected


def _is_marker(has: np.ndarray, lemmas: np.ndarray) -> bool:
    return bool(has.all() or _is_predicted(has, lemmas, _LEAST_MARKER_GAIN))


def _is_predicted(has: np.ndarray, lemmas: np.ndarray, gain: float = _LEAST_GAIN) -> bool:
    if (~has).sum() < max(_LEAST_COUNT, _LEAST_SHARE * len(has)):
        return False

    def loss(chance: np.ndarray | float) -> float:
        return -np.log(np.where(has, chance, 1 - chance)).sum()

    others_having, others = np.bincount(lemmas, has)[lemmas] - has, np.bincount(lemmas)[lemmas] - 1
    least = min(loss((others_having + mass * has.mean()) / (others + mass)) for mass in _SMOOTHINGS)
    return least < (1 - gain) * loss(has.mean())


def frame_name(selected: Sequence[Member], members: Container[Member]) -> str:
    """Written like `obj+obl(on)`. A marked relation stands for the bare one."""
    taken = [member for member in selected if member in members]
    marked = {relation for relation, marker in taken if marker}
    names = (
        f"{relation}({marker})" if marker else relation
        for relation, marker in taken
        if marker or relation not in marked
    )
    return "+".join(names) or "none"


class Frames:
    """Those of some words of a treebank, with these tags."""

    def __init__(self, treebank: Treebank, sentences: Sequence[Sentence], tags: Sequence[str], detailed: bool) -> None:
        members = members_of(treebank, sentences, detailed)
        self.selected = selected_members(members, lemmas_of(treebank, sentences), tags)
        self.names = [frame_name(self.selected.get(tag, ()), own) for tag, own in zip(tags, members, strict=True)]
        self.selects = np.isin(tags, list(self.selected))

    def joined(self, classes: np.ndarray, tags: np.ndarray) -> np.ndarray:
        """The classes, with those of one tag made one if they have the same one frame."""
        frames = number_values(self.names)[1]
        counts = np.zeros((classes.max() + 1, frames.max() + 1))
        np.add.at(counts, (classes, frames), self.selects)
        has_one = (counts.max(1) >= _MOSTLY * counts.sum(1))[classes] & self.selects
        kinds = np.where(has_one, -1 - tags * counts.shape[1] - counts.argmax(1)[classes], classes)
        return np.unique(kinds, return_inverse=True)[1]


def _counts(words: pandas.DataFrame, group: str, member: str, listed: str) -> pandas.DataFrame:
    """A row for each pair, with its `count`, its `share` of the group, and its commonest values of `listed`."""
    cells = (
        words.value_counts([group, member, listed])
        .sort_index()
        .sort_values(ascending=False, kind="stable")
        .reset_index()
    )
    commonest = cells.groupby([group, member]).head(_LISTED).groupby([group, member])[listed].agg(", ".join)
    table = cells.groupby([group, member])[["count"]].sum()
    table["share"] = (table["count"] / table.groupby(group)["count"].transform("sum")).round(3)
    table[f"{listed}s"] = commonest
    return table.reset_index().sort_values([group, "count"], ascending=[True, False], kind="stable", ignore_index=True)


def frame_counts(words: pandas.DataFrame) -> pandas.DataFrame:
    return _counts(words, "class", "frame", "lemma")


def lemma_counts(words: pandas.DataFrame) -> pandas.DataFrame:
    return _counts(words, "lemma", "class", "frame")
