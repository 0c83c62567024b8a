"""`TreeResult`: a finished run of `itree-sample`, from which its tagger, parser and page are made."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas

from itree.classes.checks import Suspect, find_suspects, wanted_columns
from itree.classes.consensus import agreement, class_support, estimate, half_estimates, word_probabilities
from itree.classes.frames import Frames, frame_counts, lemma_counts, lemmas_of
from itree.classes.hierarchy import Hierarchy, Profiles
from itree.classes.labels import label_tag, tag_name
from itree.classes.lexicon import Entries
from itree.classes.summary import WordClass, describe_classes, write_classes
from itree.classes.text_classes import TextClasses
from itree.data.treebank import Sentence, Treebank, number_values, sentence_starts, word_positions
from itree.data.treebank_reader import read_treebank
from itree.data.writing import write_frame
from itree.engines import CLASSES
from itree.errors import InputError
from itree.metrics.recurrence import renamed
from itree.metrics.tagging import tagging_scores
from itree.store.files import (
    CLASS_TABLE,
    FRAMES,
    LEMMA_CLASSES,
    METRICS,
    SAMPLES,
    TAGGED,
    TEXT_CLASSES,
    from_json_array,
    json_array,
    read_arrays,
    reading_run_file,
    result_file,
    write_arrays,
)
from itree.store.manifest import read_manifest
from itree.store.ranges import HUGE, TINY, Range, check_ranges, check_rules
from itree.training.run import Run

_MOST_EMPTY_CLASSES = 20_000  # that a finite tree numbers
_FEWEST_JUDGED = 10  # words; a smaller class has no support
_MOST_IN_HIERARCHY = 500  # classes of one tag, in an outline; the time grows with the square


def read_settings(folder: Path) -> dict[str, Any]:
    manifest = read_manifest(folder)
    if manifest["learns"] != CLASSES:
        raise InputError(f"{folder}: a run of {manifest['engine']}; give a run of itree-sample")
    return dict(manifest["settings"])


def profiles_of(treebank: Treebank, sentences: Sequence[Sentence], sequence: bool) -> Profiles:
    positions = word_positions(sentences)
    heads = None if sequence else np.array(treebank.heads)[positions]
    return Profiles([treebank.words[at] for at in positions.tolist()], sentence_starts(sentences), heads)


@dataclass(frozen=True, eq=False)
class TreeResult:
    run: Run
    treebank: Treebank
    labels: list[str | None]
    tags: dict[str, str]  # of each label: the tag that was split or its seeds' name, as a label spells it, or ""
    settings: dict[str, Any]  # with the concentrations' last values
    samples: np.ndarray  # (chains, samples, labelled words); class numbers agree within a chain
    halves: np.ndarray | None = None  # the `witnesses`, where they were stored
    text: TextClasses | None = None  # if it learned from plain text too

    @classmethod
    def load(cls, folder: Path) -> "TreeResult":
        settings, run = read_settings(folder), Run.read(folder)
        with reading_run_file(folder / METRICS):
            settings |= (concentrations := run.metrics["concentrations"])
            check_rules(*(TINY <= value <= HUGE for value in concentrations.values()))
        with reading_run_file(result_file(folder, SAMPLES)) as path:
            arrays = read_arrays(path)
            samples = arrays["classes"]
            numbers = Range((None, None, samples.shape[2]), 0, max(2 * samples.shape[2], _MOST_EMPTY_CLASSES))
            check_ranges(arrays, dict.fromkeys(arrays.keys() & {"classes", "halves"}, numbers))
            stored = dict(from_json_array(arrays["tags"])) if "tags" in arrays else {}
        treebank = read_treebank(result_file(folder, TAGGED), longest=None)
        text = TextClasses.load(result_file(folder, TEXT_CLASSES)) if "text" in run.manifest["data"] else None
        labels = treebank.misc("Class")
        tags = {label: str(stored.get(label, label_tag(label))) for label in dict.fromkeys(labels) if label}
        result = cls(run, treebank, labels, tags, settings, samples, arrays.get("halves"), text)
        if not any(result.labels) or samples.shape[2:] != result.positions.shape:
            raise InputError(f"{folder / TAGGED}: changed since training; write it again with --resume")
        return result

    def save(self, folder: Path) -> None:
        shown: list[str | None] = [None] * len(self.labels)
        arrays = {"classes": self.samples, "labels": self._sample_labels(), "tags": json_array(self.tags)}
        if self.witnesses is not None:  # one chain cannot tell what another seed would do
            arrays["halves"] = self.witnesses
            for position, probability in zip(self.positions.tolist(), self.own_probabilities.tolist(), strict=True):
                shown[position] = f"{probability:.3f}"
        elif self.labels == self.treebank.misc("Class"):  # formats 1 and 2 stored a figure for one chain too
            shown = self.treebank.misc("ClassProb")
        self.treebank.write(folder / TAGGED, {"Class": self.labels, "ClassProb": shown})
        write_arrays(folder / SAMPLES, arrays)
        if len(self.frame_uses):
            write_frame(folder / FRAMES, frame_counts(self.frame_uses))
        write_frame(folder / LEMMA_CLASSES, lemma_counts(self.uses))
        if self.text:
            self.text.save(folder / TEXT_CLASSES)
        write_classes(folder / CLASS_TABLE, self.classes)

    @property
    def emits_vectors(self) -> bool:
        return self.settings["emissions"] not in ("types", "tokens")

    def with_scores(self) -> "TreeResult":
        """With the entries of metrics.json that follow from the labels."""
        filled = self.treebank.filled_tag_columns()
        scores = {column: tagging_scores(self.labels, self.treebank.tags(column)) for column in filled}
        return replace(self, run=replace(self.run, metrics=self.run.metrics | {"classes": len(self.tags)} | scores))

    @cached_property
    def classes(self) -> list[WordClass]:
        return describe_classes(self.treebank, self.labels, self.tags, self.support)

    def _sample_labels(self) -> np.ndarray:
        """For each chain, the label that each class number of its last sample overlaps most."""
        (names, classes), table = self.numbered, np.full((len(self.samples), self.samples.max() + 1), "", object)
        for row, last in zip(table, self.samples[:, -1], strict=True):
            row[last] = np.array(names, object)[renamed(last, classes, one_to_one=False)]
        return table.astype(str)

    @cached_property
    def numbered(self) -> tuple[list[str], np.ndarray]:
        """The labels, and each trained word's number among them."""
        return number_values(self.trained(self.labels))

    @cached_property
    def tag_numbers(self) -> np.ndarray:
        """Of the tags that were split, which every chain was given."""
        return number_values(self.split_tags if self.settings["split_tags"] else [""] * len(self.positions))[1]

    @cached_property
    def witnesses(self) -> np.ndarray | None:
        """The estimates of halves of the chains, if there are several."""
        if self.halves is not None or len(self.samples) == 1:
            return self.halves
        return half_estimates(
            self.samples, partial(estimate, tags=self.tag_numbers, fixed_count=bool(self.settings["classes"]))
        )

    @cached_property
    def probabilities(self) -> Any:
        """A sparse row for each trained word, with a column for each label."""
        return word_probabilities(self.numbered[1], self.samples, self.witnesses)

    @cached_property
    def own_probabilities(self) -> np.ndarray:
        return self.probabilities[np.arange(len(self.positions)), self.numbered[1]]

    @cached_property
    def support(self) -> dict[str, float]:
        """By label; empty after one chain."""
        if self.witnesses is None:
            return {}
        (names, classes), words = self.numbered, number_values(self.trained(self.treebank.words))[1]
        found = class_support(classes, words, self.witnesses, len(self.samples)).round(3)
        return {names[k]: float(found[k]) for k in np.flatnonzero(np.bincount(classes) >= _FEWEST_JUDGED)}

    def agreement(self) -> float | None:
        if self.witnesses is None:
            return None
        return float(np.mean([agreement(first, second, self.tag_numbers) for first, second in self.witnesses]))

    @cached_property
    def sentences(self) -> list[Sentence]:
        """Those that were trained on."""
        return [sentence for sentence in self.treebank.sentences if self.labels[sentence.start] is not None]

    @cached_property
    def positions(self) -> np.ndarray:
        return word_positions(self.sentences)

    def trained(self, column: list[Any]) -> list[Any]:
        """A column of the treebank, for the words that were trained on."""
        return [column[position] for position in self.positions.tolist()]

    @cached_property
    def split_tags(self) -> list[str]:
        """The trained words' tags that were split: as given, or as inferred."""
        given = self.trained(self.treebank.tags(self.settings["split_tags"]))
        spelled = {tag_name(tag): tag for tag in set(given)}
        return [spelled[self.tags[label]] for label in self.trained(self.labels)]

    @cached_property
    def hierarchy(self) -> Hierarchy:
        return Hierarchy.of(
            *self.numbered, self.tags, profiles_of(self.treebank, self.sentences, self.settings["sequence"])
        )

    @cached_property
    def outline(self) -> list[Any]:
        """The labels in nested lists, as people are shown them: in the order of `classes`."""
        sizes = Counter(self.tags.values())
        if max(sizes.values()) > _MOST_IN_HIERARCHY:
            return [each.label for each in self.classes]
        place = {each.label: at for at, each in enumerate(self.classes)}

        def in_order(group: Any) -> tuple[int, Any]:
            if isinstance(group, str):
                return place[group], group
            members = sorted(map(in_order, group), key=lambda each: each[0])
            return members[0][0], [member for _, member in members]

        return in_order(self.hierarchy.outline(len(sizes)))[1]

    def suspects(self, column: str | None = None) -> list[Suspect]:
        return find_suspects(self.treebank, wanted_columns(self.treebank, column, self.settings["split_tags"]))

    @cached_property
    def frames(self) -> Frames | None:
        """Only a run that splits the tags of trees has any."""
        if not self.settings["split_tags"] or self.settings["sequence"]:
            return None
        return Frames(self.treebank, self.sentences, self.split_tags, self.settings["detailed_frames"])

    @cached_property
    def uses(self) -> pandas.DataFrame:
        """The `class`, `lemma` and `frame` of each trained word. The frame is blank if its tag selects nothing."""
        frames = np.where(self.frames.selects, self.frames.names, "") if self.frames else ""
        lemmas = lemmas_of(self.treebank, self.sentences)
        return pandas.DataFrame({"class": self.trained(self.labels), "lemma": lemmas, "frame": frames})

    @cached_property
    def frame_uses(self) -> pandas.DataFrame:
        return self.uses[self.uses["frame"] != ""]

    @cached_property
    def entries(self) -> Entries:
        return Entries(self.trained(self.treebank.words), sentence_starts(self.sentences), self.text)
