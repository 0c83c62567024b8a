"""The report of a word-class run."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from itree.classes.result import TreeResult
from itree.classes.summary import LOW_SUPPORT, verdict
from itree.data.spelling import is_capitalised
from itree.data.treebank import DEPREL, number_values
from itree.data.writing import writing
from itree.metrics.matching import cross_table
from itree.report.pages import shown
from itree.report.report import Report, Table, heat_map
from itree.store.manifest import fingerprint

WORDS, LEMMAS, NEIGHBOURS = 20, 8, 5
MOST_CLASSES = 3000  # the largest, on the page
MOST_WORDS, _MOST_VECTORS = 600_000, 10_000  # in the sentences that the page holds
_LEAST_TRAIT = 3  # words, and nats
_HEAT_MAP_SIZE = 70
ROOT = "root"


def _commonest(counts: Counter[str], most: int) -> list[tuple[str, int]]:
    return [(shown(name), count) for name, count in counts.most_common(most) if count]


def _spelling(words: Counter[str]) -> list[tuple[str, int]]:
    """Counts of the class's distinct words."""
    traits = Counter(f"ends in -{word[-2:].lower()}" for word in words if len(word) > 3 and word[-2:].isalpha())
    traits["capitalised"] = sum(map(is_capitalised, words))
    traits["has a digit"] = sum(any(map(str.isdigit, word)) for word in words)
    traits["has a hyphen"] = sum("-" in word[1:] for word in words)
    return _commonest(traits, NEIGHBOURS)


def _distinctive(own: Counter[str], whole: Counter[str]) -> list[tuple[str, int]]:
    """The values that add most to the divergence of a subclass from its tag, and are too common to be accidents."""
    scale = whole.total() / own.total()
    gains = {
        value: count * np.log(scale * count / whole[value]) for value, count in own.items() if count >= _LEAST_TRAIT
    }
    best = sorted(gains, key=lambda value: -gains[value])[:NEIGHBOURS]
    return [(shown(value), own[value]) for value in best if gains[value] > _LEAST_TRAIT]


@dataclass(repr=False)
class ClassReport(Report):
    result: TreeResult

    @cached_property
    def _heads(self) -> list[int]:
        """Each word's head as a position in the treebank, or −1. In a sequence it is the word before."""
        heads, sequence = [-1] * len(self.result.labels), self.result.settings["sequence"]
        for sentence in self.result.sentences:
            for word in range(sentence.start, sentence.stop):
                head = word - sentence.start if sequence else self.result.treebank.heads[word]
                heads[word] = sentence.start + head - 1 if head else -1
        return heads

    @cached_property
    def _classes(self) -> list[dict[str, Any]]:
        run, heads = self.result, self._heads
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
                by_tag[name][run.tags[label]].update(count(values, words))

        frames = dict(iter(run.frame_uses.groupby("class")))

        def describe(label: str, words: list[int]) -> dict[str, Any]:
            forms = count(run.treebank.words, words)
            return {
                "label": label,
                "tag": run.tags[label],
                "size": len(words),
                "types": len(forms),
                "support": run.support.get(label),
                "words": _commonest(forms, WORDS),
                "spelling": _spelling(forms),
                "gold": {
                    column.upper(): _commonest(count(tags, words), NEIGHBOURS) for column, tags in columns.items()
                },
                **{
                    f"{name}s": _commonest(Counter(frames[label][name]), most) if label in frames else []
                    for name, most in (("frame", NEIGHBOURS), ("lemma", LEMMAS))
                },
                "heads": _commonest(count(head_labels, words), NEIGHBOURS),
                "left": _commonest(left[label], NEIGHBOURS),
                "right": _commonest(right[label], NEIGHBOURS),
                "apart": {n: _distinctive(count(v, words), by_tag[n][run.tags[label]]) for n, v in contrasts.items()},
            }

        return [describe(each.label, members[each.label]) for each in run.classes]

    def _sentences(self) -> dict[str, Any]:
        """An entry is a form with a class, a lemma and a frame, and its count; the commonest come first.

        Each word of the sentences has its entry, its relation, and the distance to its head, which is 0 for a root.
        """
        run, lengths = self.result, np.array(list(map(len, self.result.sentences)))
        uses = list(zip(run.trained(run.treebank.words), *(run.uses[name] for name in run.uses), strict=True))
        lengths = np.diff(
            np.unique(lengths.cumsum().clip(max=_MOST_VECTORS if run.emits_vectors else MOST_WORDS)), prepend=0
        )
        held, counts = run.positions[: lengths.sum()], Counter(uses)
        entries = sorted(dict.fromkeys(uses[: len(held)]), key=lambda use: -counts[use])
        number, heads = {use: at for at, use in enumerate(entries)}, np.array(self._heads)[held]
        given = ["_"] * len(held) if run.settings["sequence"] else run.trained(list(run.treebank.column(DEPREL)))
        relations, relation_of = number_values(given[: len(held)])
        return {
            "entries": [[shown(use[0]), use[1], counts[use], shown(use[2]), shown(use[3])] for use in entries],
            "relations": ["" if name == "_" else shown(name) for name in relations],
            "lengths": lengths.tolist(),
            "entry": [number[use] for use in uses[: len(held)]],
            "relation": relation_of.tolist(),
            "head": np.where((heads < 0) | (heads > held[-1]), 0, heads - held).tolist(),
        }

    def _tags(self) -> list[list[Any]]:
        """Each gold tag, its count, and its count in every class that has it; the largest first."""
        run, found = self.result, []
        for column in run.treebank.filled_tag_columns():
            by_tag = defaultdict[str, Counter[str]](Counter)
            for tag, label in zip(run.trained(run.treebank.tags(column)), run.trained(run.labels), strict=True):
                by_tag[tag][label] += 1
            found += [[shown(tag), own.total(), own.most_common()] for tag, own in by_tag.items()]
        return found

    def charts(self) -> dict[str, dict[str, Any]]:
        run, charts = self.result, {}
        for column in run.treebank.filled_tag_columns():
            if column == run.settings["split_tags"]:
                continue
            tags, labels, table = cross_table(run.trained(run.treebank.tags(column)), run.trained(run.labels))
            rows, columns = (np.argsort(-table.sum(axis), kind="stable")[:_HEAT_MAP_SIZE] for axis in (1, 0))
            shares = (table / table.sum(0))[np.ix_(rows, columns)]
            order = np.argsort(shares.argmax(0), kind="stable")
            names = [shown(tags[row]) for row in rows], [shown(labels[each]) for each in columns[order]]
            sizes = [[f"{size:,.0f}" for size in own] for own in (table.sum(1)[rows], table.sum(0)[columns[order]])]
            charts[f"classes_by_{column}"] = heat_map(shares[:, order], *names, sizes)
        return charts | super().charts()

    def other_exports(self) -> dict[str, Callable[[Path], None]]:
        return {"brown_paths.tsv": self._write_brown_paths}

    def _write_brown_paths(self, table: Path) -> None:
        """As Brown clustering writes them: a bit string, a word and its count on each line."""
        bits, run = self.result.hierarchy.bit_strings(), self.result
        counts = Counter(
            zip(map(bits.__getitem__, run.trained(run.labels)), run.trained(run.treebank.words), strict=True)
        )
        with writing(table) as file:
            file.writelines(f"{path}\t{word}\t{count}\n" for (path, word), count in sorted(counts.items()))

    def table_rows(self) -> dict[str, Table]:
        lists = ["words", "spelling", "heads", "left", "right"]
        rows = [
            [each["label"], each["size"], each["types"], *(", ".join(name for name, _ in each[key]) for key in lists)]
            for each in self._classes
        ]
        header = ["class", "size", "types", *lists[:3], "left_dependents", "right_dependents"]
        return {"class_profiles": (header, rows), **super().table_rows()}

    def html(self) -> str:
        largest = {each["label"] for each in sorted(self._classes, key=lambda each: -each["size"])[:MOST_CLASSES]}
        classes = [each for each in self._classes if each["label"] in largest]
        run = self.result
        data = {"classes": classes, "outline": run.outline, "tags": self._tags(), **self._sentences()}
        data |= {"identity": fingerprint(run.numbered[0], run.numbered[1])[:16], "run": self.name or "RUN"}
        data |= {"low": LOW_SUPPORT, "judged": len(run.samples) > 1, "split": bool(run.settings["split_tags"])}
        return self.filled("classes.html", data, verdict=verdict(run.classes, len(run.samples)))
