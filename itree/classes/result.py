"""`TreeResult`: a finished run of `itree-sample`, from which its tagger, parser and page are made."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas

from itree.classes.checks import COLUMNS, Suspect, filled_columns, find_suspects
from itree.classes.consensus import agreement, half_estimates, word_probabilities
from itree.classes.frames import frame_counts, frames_of, lemma_counts, lemmas_of, selected_relations
from itree.classes.hierarchy import Hierarchy
from itree.classes.labels import label_tag, tag_name
from itree.classes.lexicon import Entries
from itree.classes.summary import WordClass, describe_classes, write_classes
from itree.classes.text_classes import TextClasses
from itree.data.treebank import TAG_COLUMNS, Sentence, Treebank, number_values, sentence_starts, word_positions
from itree.data.treebank_reader import read_treebank
from itree.data.writing import write_frame
from itree.engines import CLASSES
from itree.errors import InputError, check_choice
from itree.metrics.recurrence import as_groups, renamed, support
from itree.store.files import (
    CLASS_TABLE,
    FRAMES,
    LEMMA_CLASSES,
    METRICS,
    SAMPLES,
    TAGGED,
    TEXT_CLASSES,
    read_arrays,
    reading_run_file,
    result_file,
    write_arrays,
)
from itree.store.manifest import read_manifest
from itree.store.ranges import HUGE, TINY, Range, check_ranges, check_rules
from itree.training.run import Run

_MOST_EMPTY_CLASSES = 20_000  # that a finite tree numbers


def read_settings(folder: Path) -> dict[str, Any]:
    manifest = read_manifest(folder)
    if manifest["learns"] != CLASSES:
        raise InputError(f"{folder}: a run of {manifest['engine']}; give a run of itree-sample")
    return dict(manifest["settings"])


@dataclass(frozen=True, eq=False)
class TreeResult:
    run: Run
    treebank: Treebank
    labels: list[str | None]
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
        treebank = read_treebank(result_file(folder, TAGGED))
        text = TextClasses.load(result_file(folder, TEXT_CLASSES)) if "text" in run.manifest["data"] else None
        result = cls(run, treebank, treebank.misc("Class"), settings, samples, arrays.get("halves"), text)
        if not any(result.labels) or samples.shape[2:] != result.positions.shape:
            raise InputError(f"{folder / TAGGED}: changed since training; write it again with --resume")
        return result

    def save(self, folder: Path) -> None:
        shown: list[str | None] = [None] * len(self.labels)
        arrays = {"classes": self.samples, "labels": self._sample_labels()}
        if self.witnesses is not None:  # one chain cannot tell what another seed would do
            arrays["halves"] = self.witnesses
            for position, probability in zip(self.positions.tolist(), self.own_probabilities.tolist(), strict=True):
                shown[position] = f"{probability:.3f}"
        elif self.labels == self.treebank.misc("Class"):  # formats 1 and 2 stored a figure for one chain too
            shown = self.treebank.misc("ClassProb")
        self.treebank.write(folder / TAGGED, {"Class": self.labels, "ClassProb": shown})
        write_arrays(folder / SAMPLES, arrays)
        if self.selected_relations:
            write_frame(folder / FRAMES, frame_counts(self.frames))
            write_frame(folder / LEMMA_CLASSES, lemma_counts(self.frames))
        if self.text:
            self.text.save(folder / TEXT_CLASSES)
        write_classes(folder / CLASS_TABLE, self.classes)

    @cached_property
    def classes(self) -> list[WordClass]:
        return describe_classes(self.treebank, self.labels, self.support)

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
        return number_values([label_tag(label) for label in self.trained(self.labels)])[1]

    @cached_property
    def witnesses(self) -> np.ndarray | None:
        """The estimates of halves of the chains, if there are several."""
        if self.halves is not None or len(self.samples) == 1:
            return self.halves
        return half_estimates(self.samples, self.tag_numbers, fixed_count=bool(self.settings["classes"]))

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
        names, classes = self.numbered
        pairs = [(as_groups(first), as_groups(second)) for first, second in self.witnesses]
        return dict(zip(names, support(as_groups(classes), pairs, len(self.samples)).round(3).tolist(), strict=True))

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
        return [spelled[label_tag(label)] for label in self.trained(self.labels)]

    @cached_property
    def hierarchy(self) -> Hierarchy:
        heads = None if self.settings["sequence"] else np.array(self.trained(self.treebank.heads))
        return Hierarchy.of(
            self.trained(self.labels), self.trained(self.treebank.words), sentence_starts(self.sentences), heads
        )

    def suspects(self, column: str | None = None) -> list[Suspect]:
        """By default in all columns, but of two columns of tags only in the one that was split, or in UPOS."""
        check_choice("column", column, (None, *COLUMNS))
        filled = filled_columns(self.treebank)
        if not filled or column not in (None, *filled):
            remedy = f"give --column {filled[0]}" if filled else "train on an annotated treebank"
            raise InputError(f"the run's treebank has no {(column or 'annotation').upper()} to check; {remedy}")
        tags = self.settings["split_tags"] or filled[0]
        usual = [name for name in filled if name == tags or name not in TAG_COLUMNS]
        return find_suspects(self.treebank, [column] if column else usual)

    @cached_property
    def selected_relations(self) -> dict[str, list[str]]:
        """By tag. Only a run that splits the tags of trees has any."""
        if not self.settings["split_tags"] or self.settings["sequence"]:
            return {}
        return selected_relations(self.treebank, self.sentences, self.split_tags)

    @cached_property
    def frames(self) -> pandas.DataFrame:
        """The `class`, `lemma` and `frame` of each trained word whose tag selects relations."""
        selected, columns = self.selected_relations, ["class", "lemma", "frame"]
        if not selected:
            return pandas.DataFrame(columns=columns)
        frames = frames_of(self.treebank, self.sentences, self.split_tags, selected)
        rows = zip(self.trained(self.labels), lemmas_of(self.treebank, self.sentences), frames, strict=True)
        return pandas.DataFrame(
            [row for row, tag in zip(rows, self.split_tags, strict=True) if tag in selected], columns=columns
        )

    @cached_property
    def entries(self) -> Entries:
        return Entries(self.trained(self.treebank.words), sentence_starts(self.sentences), self.text)
