"""Scores and matches word classes of one treebank."""

from collections import Counter, defaultdict
from typing import Any

from itree.comparison.entries import Entry
from itree.errors import InputError
from itree.metrics.matching import Matching, cross_table, match_classes
from itree.metrics.tagging import tagging_scores
from itree.report.pages import shown

_WORDS_DRAWN = 6


class ClassJudge:
    def __init__(self, entries: list[Entry]) -> None:
        self._treebank, self.warnings = entries[0].result.treebank, list[str]()
        for entry in entries:
            if entry.result.treebank.words != self._treebank.words:
                raise InputError(
                    f"{entries[0].name} and {entry.name} have different words; compare runs on one treebank"
                )
        self._labelled = [
            at for at, own in enumerate(zip(*(e.result.labels for e in entries), strict=True)) if all(own)
        ]
        self._labels = {entry.name: self._kept(entry.result.labels) for entry in entries}

    def _kept(self, column: list[Any]) -> list[Any]:
        return [column[at] for at in self._labelled]

    def scores(self, name: str) -> dict[str, Any]:
        scores: dict[str, Any] = {"classes": len(set(self._labels[name]))}
        for column in self._treebank.filled_tag_columns():
            against = tagging_scores(self._labels[name], self._kept(self._treebank.tags(column)))
            scores |= {f"{column}_{key}": against[key] for key in ("many_to_one", "one_to_one", "v_measure")}
        return scores

    def match(self, first: str, second: str) -> tuple[Matching, dict[str, Any]]:
        pair = self._labels[first], self._labels[second]
        return match_classes(cross_table(*pair)[2]), {"v_measure": tagging_scores(*pair)["v_measure"]}

    def items(self, name: str) -> list[dict[str, Any]]:
        """The label and words of each class, in the order that a matching counts them."""
        words = defaultdict[str, Counter[str]](Counter)
        for label, word in zip(self._labels[name], self._kept(self._treebank.words), strict=True):
            words[label][word] += 1
        return [
            {"id": label, "parent": None, "words": [f"{label}:", *(shown(w) for w, _ in own.most_common(_WORDS_DRAWN))]}
            for label, own in sorted(words.items())
        ]
