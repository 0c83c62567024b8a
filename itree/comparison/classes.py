"""Scores and matches word classes of one treebank."""

from collections import Counter, defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from itree.classes.tagger import Tagger
from itree.comparison.entries import TAG_SCORES, Entry
from itree.data.treebank import Treebank
from itree.errors import InputError
from itree.metrics.matching import Matching, cross_table, match_classes
from itree.metrics.tagging import tagging_scores
from itree.report.pages import shown

_WORDS_DRAWN = 6
_OVERLAP = 0.25  # above which shared sentences are no accident


class ClassJudge:
    def __init__(self, entries: list[Entry], reference: Treebank | None) -> None:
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
        self.reference, self._held_out = "the treebank that they were trained on", dict[str, np.ndarray]()
        if reference is not None:
            self._score_held_out(entries, reference)

    def _score_held_out(self, entries: list[Entry], reference: Treebank) -> None:
        reference = replace(
            reference, upos=["_"] * len(reference.words), xpos=["_"] * len(reference.words)
        )  # no tags are given
        if not all(entry.result.settings["sequence"] for entry in entries):
            reference = replace(reference, sentences=reference.trees(skip_invalid=True))
        self._lengths = np.array([len(sentence) for sentence in reference.sentences])
        # Plain text divides the unknown words more finely, and so would change what is predicted.
        taggers = {entry.name: Tagger(replace(entry.result, text=None)) for entry in entries}
        self._held_out = {name: tagger.tag(reference, True).by_sentence for name, tagger in taggers.items()}
        self.reference += (
            f", and {len(self._lengths):,} sentences of {', '.join(sorted(map(str, reference.files))[:3])}"
        )
        known, new = (
            {tuple(each.words[s.start : s.stop]) for s in each.sentences} for each in (self._treebank, reference)
        )
        if len(known & new) > _OVERLAP * len(new):
            self.warnings.append(
                "The reference has sentences that the runs were trained on, which favours those with more classes."
            )
        if len({entry.result.settings["sequence"] for entry in entries}) > 1:
            self.warnings.append(
                "A --sequence run predicts only words, and the others trees too, so they are not ranked together."
            )

    def ranking(self) -> list[dict[str, Any]]:
        """The best first, and how far each is behind it, with a 95% interval by a paired bootstrap over sentences."""
        order = sorted(self._held_out, key=lambda name: -self._held_out[name].sum())
        rows = []
        for name in order:
            gaps, words = self._held_out[order[0]] - self._held_out[name], self._lengths
            draws = np.random.default_rng(0).integers(len(words), size=(1000, len(words)), dtype=np.int32)
            low, high = np.percentile([gaps[draw].sum() / words[draw].sum() for draw in draws], [2.5, 97.5])
            values = {
                "log_probability": self._held_out[name].sum() / words.sum(),
                "behind": gaps.sum() / words.sum(),
                "low": low,
                "high": high,
            }
            rows.append({"run": name} | {key: float(value) for key, value in values.items()})
        return rows

    def _kept(self, column: list[Any]) -> list[Any]:
        return [column[at] for at in self._labelled]

    def scores(self, name: str) -> dict[str, Any]:
        scores: dict[str, Any] = {"classes": len(set(self._labels[name]))}
        if self._held_out:
            scores["log_probability"] = float(self._held_out[name].sum() / self._lengths.sum())
        for column in self._treebank.filled_tag_columns():
            against = tagging_scores(self._labels[name], self._kept(self._treebank.tags(column)))
            scores |= {f"{column}_{key}": against[key] for key in TAG_SCORES}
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
            {"id": label, "parent": None, "words": [shown(word) for word, _ in own.most_common(_WORDS_DRAWN)]}
            for label, own in sorted(words.items())
        ]
