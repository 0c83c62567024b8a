"""What a finished run of `itree-sample` gives to the tagger and the parser."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from itree.classes.checks import Suspect, find_suspects
from itree.classes.consensus import class_support, consensus
from itree.classes.hierarchy import Hierarchy
from itree.classes.labels import label_tag, tag_name
from itree.classes.lexicon import Entries
from itree.classes.summary import describe_classes, sample_labels, write_classes
from itree.data.treebank import TAG_COLUMNS, Sentence, Treebank, sentence_starts, word_positions
from itree.data.treebank_reader import read_treebank
from itree.engines import CLASSES
from itree.errors import InputError, check_choice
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

    @classmethod
    def load(cls, folder: Path) -> "TreeRun":
        manifest = read_manifest(folder)
        if manifest["learns"] != CLASSES:
            raise InputError(f"{folder}: a run of {manifest['engine']}; give a run of itree-sample")
        settings = manifest["settings"]
        with reading_run_file(folder / METRICS):
            settings |= read_metrics(folder)["concentrations"]
        with reading_run_file(result_file(folder, SAMPLES)) as path:
            samples = read_arrays(path)["classes"]
        treebank = read_treebank(result_file(folder, TAGGED))
        run = cls(treebank, treebank.misc("Class"), settings, samples)
        if not any(run.labels) or samples.shape[2:] != run.positions.shape:
            raise InputError(f"{folder / TAGGED}: changed since training; write it again with --resume")
        return run

    def save(self, folder: Path) -> None:
        labels = self.sample_labels
        self.treebank.write(folder / TAGGED, {"Class": self.labels, "ClassProb": self._probabilities(labels)})
        write_arrays(folder / SAMPLES, {"classes": self.samples, "labels": labels})
        write_classes(folder / CLASS_TABLE, describe_classes(self.treebank, self.labels, self.support))

    def _probabilities(self, labels: np.ndarray) -> list[str | None]:
        """The share of all chains' late samples that give each word its label. One sample alone tells nothing."""
        shown: list[str | None] = [None] * len(self.labels)
        if self.samples[..., 0].size > 1:
            own = np.array(self.trained(self.labels))
            agree = sum(names[row] == own for names, chain in zip(labels, self.samples, strict=True) for row in chain)
            for position, share in zip(
                self.positions.tolist(), np.divide(agree, self.samples[..., 0].size), strict=True
            ):
                shown[position] = f"{share:.3f}"
        return shown

    @cached_property
    def sample_labels(self) -> np.ndarray:
        """For each chain, the label of each class number in `samples`."""
        return sample_labels(self._votes, self.trained(self.labels), int(self.samples.max()) + 1)

    @cached_property
    def _votes(self) -> list[np.ndarray]:
        return [consensus(chain) for chain in self.samples]

    @cached_property
    def support(self) -> dict[str, float]:
        """By label; empty after one chain."""
        return class_support(self.trained(self.labels), self._votes) if len(self.samples) > 1 else {}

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
