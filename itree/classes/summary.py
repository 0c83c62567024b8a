"""Classes as people read them: labels, sizes, commonest words and gold tags."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from itree.classes.labels import class_label, tag_name
from itree.data.treebank import Treebank
from itree.data.writing import write_csv

COMMONEST_WORDS = 15
COMMONEST_TAGS = 3
LOW_SUPPORT = 0.5


@dataclass(frozen=True)
class WordClass:
    """`words` holds (word, count) pairs, commonest first; `gold` holds the same for each filled tag column.

    After several chains, `support` is how likely the class is to recur under a new seed. A tiny one has none.
    """

    label: str
    size: int
    words: list[tuple[str, int]]
    gold: dict[str, list[tuple[str, int]]]
    support: float | None = None


def class_labels(classes: np.ndarray, tags: Sequence[str], are_names: bool) -> list[str]:
    """For each class number: its rank by size, from 1, after its tag. A seeded name's only class has the name alone."""
    labels, ranks, counts = [""] * len(tags), Counter[str](), Counter(tags)
    for number in np.argsort(-np.bincount(classes), kind="stable"):
        ranks[tag := tags[number]] += 1
        labels[number] = tag_name(tag) if are_names and tag and counts[tag] == 1 else class_label(tag, ranks[tag])
        while labels.count(labels[number]) > 1:  # a name may look like another's label
            labels[number] += "′"
    return labels


def describe_classes(
    treebank: Treebank, labels: list[str | None], tags: Mapping[str, str], support: Mapping[str, float]
) -> list[WordClass]:
    """In order of tag, then of size."""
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
        for label in sorted(members, key=lambda k: (not tags[k], tags[k], -len(members[k]), len(k), k))
    ]


def write_classes(path: Path, classes: list[WordClass]) -> None:
    def row(each: WordClass) -> list[object]:
        words = ", ".join(f"{word} ({count})" for word, count in each.words[:COMMONEST_WORDS])
        gold = [
            ", ".join(f"{tag} ({count / each.size:.0%})" for tag, count in tags[:COMMONEST_TAGS])
            for tags in each.gold.values()
        ]
        return [each.label, each.size, len(each.words), words, *gold, *[each.support] * supported]

    supported = any(each.support is not None for each in classes)
    write_csv(path, ["class", "size", "types", "words", *classes[0].gold, *["support"] * supported], map(row, classes))


def verdict(classes: Sequence[WordClass], chains: int) -> str:
    """Whether the run can be trusted, in one sentence."""
    if chains == 1:
        return "One chain cannot show whether these classes can be trusted; train with --chains 4."
    steady = [each for each in classes if (each.support or 0) >= LOW_SUPPORT]
    share = sum(each.size for each in steady) / sum(each.size for each in classes)
    advice = (
        "Trust this run"
        if share >= 0.85
        else "Trust only the unmarked classes"
        if share >= 0.5
        else "Do not rely on this run"
    )
    found = f"{len(steady):,} of its {len(classes):,} classes, with {share:.0%} of the words"
    return f"{advice}: {found}, are likely to recur under a new seed."
