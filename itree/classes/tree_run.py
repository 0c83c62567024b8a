"""What a finished run of `itree-sample` gives to the tagger and the parser."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from itree.classes.consensus import class_support, consensus
from itree.classes.lexicon import Entries
from itree.classes.summary import describe_classes, sample_labels, write_classes
from itree.data.treebank import Sentence, Treebank, sentence_starts, word_positions
from itree.data.treebank_reader import read_treebank
from itree.engines import CLASSES
from itree.errors import InputError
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
        labels = sample_labels(self._votes, self.trained(self.labels), int(self.samples.max()) + 1)
        self.treebank.write(folder / TAGGED, {"Class": self.labels, "ClassProb": self._probabilities(labels)})
        write_arrays(folder / SAMPLES, {"classes": self.samples, "labels": labels})
        write_classes(folder / CLASS_TABLE, describe_classes(self.treebank, self.labels, self.support))

    def _probabilities(self, labels: np.ndarray) -> list[str | None]:
        """The share of all chains' late samples that give each word its label. One sample alone tells nothing."""
        shown: list[str | None] = [None] * len(self.labels)
        if self.samples[..., 0].size > 1:
            own = np.array(self.trained(self.labels))
            agree = sum(names[row] == own for names, chain in zip(labels, self.samples, strict=True) for row in chain)
            for position, share in zip(self.positions.tolist(), agree / self.samples[..., 0].size, strict=True):
                shown[position] = f"{share:.3f}"
        return shown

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
    def entries(self) -> Entries:
        return Entries(self.trained(self.treebank.words), sentence_starts(self.sentences))
