"""Classes as people read them: labels, sizes, commonest words and gold tags."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from itree.classes.labels import class_label, label_rank, label_tag
from itree.data.treebank import Treebank
from itree.data.writing import write_csv

COMMONEST_WORDS = 15
COMMONEST_TAGS = 3


@dataclass(frozen=True)
class WordClass:
    """`words` holds (word, count) pairs, commonest first; `gold` holds the same for each filled tag column.

    After several chains, `support` is how likely the class is to recur under a new seed.
    """

    label: str
    size: int
    words: list[tuple[str, int]]
    gold: dict[str, list[tuple[str, int]]]
    support: float | None = None


def class_labels(classes: np.ndarray, tags: Sequence[str]) -> list[str]:
    """A label for each class number, given its tag: its rank by size, from 1, after that tag if tags are split."""
    labels, ranks = [""] * len(tags), Counter[str]()
    for number in np.argsort(-np.bincount(classes), kind="stable"):
        ranks[tags[number]] += 1
        labels[number] = class_label(tags[number], ranks[tags[number]])
    return labels


def describe_classes(treebank: Treebank, labels: list[str | None], support: Mapping[str, float]) -> list[WordClass]:
    members = defaultdict(list)
    for position, label in enumerate(labels):
        if label is not None:
            members[label].append(position)
    columns = treebank.filled_tag_columns()

    def commonest(values: list[str], label: str) -> list[tuple[str, int]]:
        return Counter(values[position] for position in members[label]).most_common()

    return [
        WordClass(
            label,
            len(members[label]),
            commonest(treebank.words, label),
            {column: commonest(treebank.tags(column), label) for column in columns},
            support.get(label),
        )
        for label in sorted(members, key=lambda label: (label_tag(label), label_rank(label)))
    ]


def write_classes(path: Path, classes: list[WordClass]) -> None:
    def row(each: WordClass) -> list[object]:
        words = ", ".join(f"{word} ({count})" for word, count in each.words[:COMMONEST_WORDS])
        gold = [
            ", ".join(f"{tag} ({count / each.size:.0%})" for tag, count in tags[:COMMONEST_TAGS])
            for tags in each.gold.values()
        ]
        return [each.label, each.size, len(each.words), words, *gold, *[each.support] * supported]

    supported = classes[0].support is not None
    write_csv(path, ["class", "size", "types", "words", *classes[0].gold, *["support"] * supported], map(row, classes))
