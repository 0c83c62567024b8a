"""What a word takes. Its *frame* is the set of its children's relations, of those that words of its tag select.

No relation is named here. A tag selects a relation if a word's lemma helps to predict whether it has such a child, as
a verb's does for objects and not for adverbs.
"""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas

from itree.classes.contexts import NOBODY, Relatives
from itree.data.treebank import DEPREL, LEMMA, Sentence, Treebank, number_values, sentence_starts, word_positions

_LEAST_GAIN = 0.1  # the share of the log loss that the lemma saves, leaving each word out in turn
_LEAST_SHARE, _LEAST_COUNT = 0.015, 10  # of the tag's words that have such a child
_SMOOTHINGS = 1, 3, 10
_LISTED = 8


def lemmas_of(treebank: Treebank, sentences: Sequence[Sentence]) -> list[str]:
    """A word with none stands for itself."""
    given = list(treebank.column(LEMMA))
    return [treebank.words[at].lower() if given[at] == "_" else given[at] for at in word_positions(sentences).tolist()]


def heads_by_relation(treebank: Treebank, sentences: Sequence[Sentence]) -> dict[str, np.ndarray]:
    """For each relation without its subtype, whether each word has such a child."""
    positions, given = word_positions(sentences), list(treebank.column(DEPREL))
    head = Relatives.within(sentence_starts(sentences), np.array(treebank.heads)[positions]).head
    names, numbers = number_values([given[at].partition(":")[0] for at in positions.tolist()])
    return {
        name: np.bincount(head[(numbers == number) & (head != NOBODY)], minlength=len(head)) > 0
        for number, name in enumerate(names)
        if name != "_"
    }


def selected_relations(treebank: Treebank, sentences: Sequence[Sentence], tags: Sequence[str]) -> dict[str, list[str]]:
    """For each tag that selects some."""
    (names, tag_of), lemmas = number_values(tags), number_values(lemmas_of(treebank, sentences))[1]
    has_child, selected = heads_by_relation(treebank, sentences), {}
    for number, tag in enumerate(names):
        rows = np.flatnonzero(tag_of == number)
        if relations := [name for name, has in has_child.items() if _is_selected(has[rows], lemmas[rows])]:
            selected[tag] = relations
    return selected


def _is_selected(has: np.ndarray, lemmas: np.ndarray) -> bool:
    if min(has.sum(), (~has).sum()) < max(_LEAST_COUNT, _LEAST_SHARE * len(has)):
        return False

    def loss(chance: np.ndarray | float) -> float:
        return -np.log(np.where(has, chance, 1 - chance)).sum()

    others_having, others = np.bincount(lemmas, has)[lemmas] - has, np.bincount(lemmas)[lemmas] - 1
    least = min(loss((others_having + mass * has.mean()) / (others + mass)) for mass in _SMOOTHINGS)
    return least < (1 - _LEAST_GAIN) * loss(has.mean())


def frame_name(relations: Iterable[str]) -> str:
    return "+".join(relations) or "none"


def frames_of(
    treebank: Treebank, sentences: Sequence[Sentence], tags: Sequence[str], selected: dict[str, list[str]]
) -> list[str]:
    """Each word's frame, written like `iobj+obj`."""
    has_child = {name: has.tolist() for name, has in heads_by_relation(treebank, sentences).items()}
    return [
        frame_name(name for name in selected.get(tag, ()) if name in has_child and has_child[name][word])
        for word, tag in enumerate(tags)
    ]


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
