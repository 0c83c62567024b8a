"""What a finished run of `itree-sample` gives to the tagger and the parser."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from itree.classes.checks import Suspect, find_suspects
from itree.classes.consensus import agreement, half_estimates, word_probabilities
from itree.classes.hierarchy import Hierarchy
from itree.classes.labels import label_tag, tag_name
from itree.classes.lexicon import Entries
from itree.classes.summary import describe_classes, write_classes
from itree.data.treebank import TAG_COLUMNS, Sentence, Treebank, number_values, sentence_starts, word_positions
from itree.data.treebank_reader import read_treebank
from itree.engines import CLASSES
from itree.errors import InputError, check_choice
from itree.metrics.recurrence import as_groups, renamed, support
from itree.store.files import (
    CLASS_TABLE,
    METRICS,
    SAMPLES,
    TAGGED,
    read_arrays,
    read_metrics,
    reading_run_file,
    result_file,
    write_arrays,
)
from itree.store.manifest import read_manifest


@dataclass
class TreeRun:
    treebank: Treebank
    labels: list[str | None]
    settings: dict[str, Any]  # with the concentrations' last values
    samples: np.ndarray  # (chains, samples, labelled words); class numbers agree within a chain
    halves: np.ndarray | None = None  # the `witnesses`, where they were stored

    @classmethod
    def load(cls, folder: Path) -> "TreeRun":
        manifest = read_manifest(folder)
        if manifest["learns"] != CLASSES:
            raise InputError(f"{folder}: a run of {manifest['engine']}; give a run of itree-sample")
        settings = manifest["settings"]
        with reading_run_file(folder / METRICS):
            settings |= read_metrics(folder)["concentrations"]
        with reading_run_file(result_file(folder, SAMPLES)) as path:
            arrays = read_arrays(path)
            samples = arrays["classes"]
        treebank = read_treebank(result_file(folder, TAGGED))
        run = cls(treebank, treebank.misc("Class"), settings, samples, arrays.get("halves"))
        if not any(run.labels) or samples.shape[2:] != run.positions.shape:
            raise InputError(f"{folder / TAGGED}: changed since training; write it again with --resume")
        return run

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
        write_classes(folder / CLASS_TABLE, describe_classes(self.treebank, self.labels, self.support))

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
        filled = self.treebank.filled_tag_columns()
        column = column or self.settings["split_tags"] or next(iter(filled), "upos")
        check_choice("column", column, TAG_COLUMNS)
        if column not in filled:
            remedy = f"give --column {filled[0]}" if filled else "train on a tagged treebank"
            raise InputError(f"the run's treebank has no {column.upper()} tags to check; {remedy}")
        return find_suspects(self.treebank, column)

    @cached_property
    def entries(self) -> Entries:
        return Entries(self.trained(self.treebank.words), sentence_starts(self.sentences))
