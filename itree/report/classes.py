"""The report of a word-class run."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from itree.classes.labels import label_rank, label_tag
from itree.classes.tree_run import TreeRun
from itree.data.spelling import is_capitalised
from itree.metrics.matching import cross_table
from itree.report.figures import heat_map
from itree.report.pages import shown
from itree.report.report import Report, Table

WORDS, NEIGHBOURS, EXAMPLES = 20, 5, 3
MOST_CLASSES = 3000  # the largest, on the page
_EXAMPLES_IN_ALL, _EXAMPLE_LENGTH, _LONGEST_EXAMPLE = 2000, 9, 25
_HEAT_MAP_SIZE = 70
ROOT = "root"


def _shares(counts: Counter[str], most: int) -> list[tuple[str, float]]:
    total = counts.total()
    return [(shown(name), round(count / total, 3)) for name, count in counts.most_common(most)]


def _spelling(words: Counter[str]) -> list[tuple[str, float]]:
    """Shares of the class's distinct words."""
    traits = Counter(f"ends in -{word[-2:].lower()}" for word in words if len(word) > 3 and word[-2:].isalpha())
    traits["capitalised"] = sum(map(is_capitalised, words))
    traits["has a digit"] = sum(any(map(str.isdigit, word)) for word in words)
    traits["has a hyphen"] = sum("-" in word[1:] for word in words)
    return [(trait, round(count / len(words), 3)) for trait, count in traits.most_common(NEIGHBOURS) if count]


def _distinctive(own: Counter[str], whole: Counter[str]) -> list[str]:
    """The values that add most to the divergence of a subclass from its tag."""
    scale = whole.total() / own.total()
    gains = {value: count * np.log(scale * count / whole[value]) for value, count in own.items()}
    return [shown(value) for value in sorted(gains, key=lambda value: -gains[value])[:NEIGHBOURS] if gains[value] > 0]


@dataclass(repr=False)
class ClassReport(Report):
    _run: TreeRun

    @cached_property
    def _heads(self) -> list[int]:
        """Each word's head as a position in the treebank, or −1. In a sequence it is the word before."""
        heads, sequence = [-1] * len(self._run.labels), self._run.settings["sequence"]
        for sentence in self._run.sentences:
            for word in range(sentence.start, sentence.stop):
                head = word - sentence.start if sequence else self._run.treebank.heads[word]
                heads[word] = sentence.start + head - 1 if head else -1
        return heads

    @cached_property
    def _classes(self) -> list[dict[str, Any]]:
        run, heads = self._run, self._heads
        labels: Any = run.labels
        members: dict[str, list[int]] = defaultdict(list)
        left, right = defaultdict[str, Counter[str]](Counter), defaultdict[str, Counter[str]](Counter)
        for word in run.positions.tolist():
            members[labels[word]].append(word)
            if heads[word] >= 0:
                (left if word < heads[word] else right)[labels[heads[word]]][labels[word]] += 1
        columns = {column: run.treebank.tags(column) for column in run.treebank.filled_tag_columns()}

        def count(values: Any, words: Iterable[int]) -> Counter[str]:
            return Counter(values[word] for word in words)

        head_labels = [labels[head] if head >= 0 else ROOT for head in heads]
        contrasts: dict[str, list[str]] = {}
        if tags := columns.get(run.settings["split_tags"]):
            sides = [
                ROOT if head < 0 else f"{'before' if word < head else 'after'} {tags[head]}"
                for word, head in enumerate(heads)
            ]
            contrasts = {"Words": run.treebank.words, "Place by its head": sides}
        by_tag = {name: defaultdict[str, Counter[str]](Counter) for name in contrasts}
        for name, values in contrasts.items():
            for label, words in members.items():
                by_tag[name][label_tag(label)].update(count(values, words))

        def describe(label: str, words: list[int]) -> dict[str, Any]:
            forms = count(run.treebank.words, words)
            return {
                "label": label,
                "tag": label_tag(label),
                "size": len(words),
                "types": len(forms),
                "support": run.support.get(label),
                "words": _shares(forms, WORDS),
                "spelling": _spelling(forms),
                "gold": {column.upper(): _shares(count(tags, words), 3) for column, tags in columns.items()},
                "heads": _shares(count(head_labels, words), NEIGHBOURS),
                "left": _shares(left[label], NEIGHBOURS),
                "right": _shares(right[label], NEIGHBOURS),
                "apart": {n: _distinctive(count(v, words), by_tag[n][label_tag(label)]) for n, v in contrasts.items()},
            }

        self._members = members
        return [
            describe(label, members[label]) for label in sorted(members, key=lambda c: (label_tag(c), label_rank(c)))
        ]

    def _examples(self, labels: list[str]) -> tuple[list[Any], dict[str, list[tuple[int, int]]]]:
        """Short sentences, and for each class some of their numbers with the place of one of its words."""
        run, count = self._run, int(np.clip(_EXAMPLES_IN_ALL // len(labels), 1, EXAMPLES))
        starts, lengths = np.array([(sentence.start, len(sentence)) for sentence in run.treebank.sentences]).T
        numbers: dict[tuple[int, int], int] = {}
        examples: dict[str, list[tuple[int, int]]] = {}
        for label in labels:
            words = np.array(self._members[label][:2000])
            homes = starts.searchsorted(words, "right") - 1
            chosen: dict[str, tuple[int, int]] = {}
            for each in np.argsort(abs(lengths[homes] - _EXAMPLE_LENGTH), kind="stable")[:50]:
                word, start, stop = int(words[each]), int(starts[homes[each]]), int((starts + lengths)[homes[each]])
                if stop - start > _LONGEST_EXAMPLE:
                    start, stop = max(start, word - _LONGEST_EXAMPLE // 2), min(stop, word + _LONGEST_EXAMPLE // 2)
                if len(chosen) < count and run.treebank.words[word] not in chosen:
                    chosen[run.treebank.words[word]] = numbers.setdefault((start, stop), len(numbers)), word - start
            examples[label] = list(chosen.values())
        sentences = [
            [
                (shown(run.treebank.words[word]), run.labels[word], self._heads[word] - start)
                for word in range(start, stop)
            ]
            for start, stop in numbers
        ]
        return sentences, examples

    def figures(self) -> dict[str, Figure]:
        run, figures = self._run, {}
        for column in run.treebank.filled_tag_columns():
            if column == run.settings["split_tags"]:
                continue
            tags, labels, table = cross_table(run.trained(run.treebank.tags(column)), run.trained(run.labels))
            rows, columns = (np.argsort(-table.sum(axis), kind="stable")[:_HEAT_MAP_SIZE] for axis in (1, 0))
            shares = (table / table.sum(0))[np.ix_(rows, columns)]
            order = np.argsort(shares.argmax(0), kind="stable")
            names = [shown(tags[row]) for row in rows], [shown(labels[each]) for each in columns[order]]
            title = f"{column.upper()} against {'the largest ' * (len(labels) > len(columns))}classes"
            figures[f"classes_by_{column}"] = heat_map(shares[:, order], *names, title)
        return figures | self._trace_figures()

    def _tables(self) -> dict[str, Table]:
        lists = ["words", "spelling", "heads", "left", "right"]
        rows = [
            [each["label"], each["size"], each["types"], *(", ".join(name for name, _ in each[key]) for key in lists)]
            for each in self._classes
        ]
        header = ["class", "size", "types", *lists[:3], "left_dependents", "right_dependents"]
        return {"class_profiles": (header, rows), **super()._tables()}

    def html(self) -> str:
        largest = {each["label"] for each in sorted(self._classes, key=lambda each: -each["size"])[:MOST_CLASSES]}
        classes = [each for each in self._classes if each["label"] in largest]
        sentences, examples = self._examples([each["label"] for each in classes])
        data = {"classes": classes, "sentences": sentences, "examples": examples}
        return self._render("classes.html", self.figures(), data=data)
