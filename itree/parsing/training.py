"""A run's trees as the parser learns from them: a column for each kind of annotation."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from itree.classes.contexts import spelling_atoms
from itree.classes.loglinear import Atoms
from itree.classes.missing_tags import completed_tags
from itree.classes.text_classes import TextClasses
from itree.classes.tree_run import TreeRun
from itree.data.treebank import DEPREL, FEATS, LEMMA, TAG_COLUMNS, number_values, sentence_starts

MOST_GRAMMARS = 4  # one a chain; more take longer, and gain nothing


@dataclass(frozen=True)
class Words:
    """Of one or more sentences."""

    forms: np.ndarray
    atoms: Atoms  # of their spelling, and `first`, which marks those that start a sentence

    @classmethod
    def of(cls, forms: list[str], first: np.ndarray, text: TextClasses | None) -> Self:
        return cls(np.array(forms, object), spelling_atoms(forms, text) | {"first": first})

    def __len__(self) -> int:
        return len(self.forms)

    def __getitem__(self, rows: Any) -> "Words":
        return Words(self.forms[rows], {name: values[rows] for name, values in self.atoms.items()})

    @property
    def first(self) -> np.ndarray:
        return self.atoms["first"]

    def starts(self) -> np.ndarray:
        """Of the sentences, and then the end of the last."""
        return np.append(np.flatnonzero(self.first), len(self))

    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """The start and the end of each word's sentence."""
        starts, sentence = self.starts(), self.first.cumsum() - 1
        return starts[sentence], starts[sentence + 1]

    def blocks(self, size: int) -> list[slice]:
        """Whole sentences, of about so many words together."""
        starts = self.starts()
        ends = np.unique(starts[np.searchsorted(starts, [*range(size, len(self), size), len(self)])]).tolist()
        return list(map(slice, [0, *ends], ends))


@dataclass(frozen=True)
class Trees:
    words: Words
    heads: np.ndarray  # from 1 within the sentence; 0 is the root
    tags: np.ndarray  # those of the grammar, from 1
    subclasses: np.ndarray  # (words, chains, samples)
    labels: np.ndarray  # as in tagged.conllu
    columns: np.ndarray  # (words, 3) UPOS, XPOS and FEATS
    is_annotated: np.ndarray  # false if the tag that was split had to be inferred
    lemmas: np.ndarray
    relations: np.ndarray

    @classmethod
    def of(cls, run: TreeRun, unsplit: bool) -> Self:
        """A run without split tags parses with its classes as the tags."""
        treebank, split = run.treebank, run.settings["split_tags"]

        def column(cells: Any) -> np.ndarray:
            return np.array(run.trained(list(cells)), object)

        tags = {name: column(treebank.tags(name)) for name in TAG_COLUMNS}
        is_annotated = tags[split] != "_" if split else np.ones(len(run.positions), bool)
        for name, given in tags.items():
            if name == split or (given != "_").any():
                tags[name] = np.array(
                    run.split_tags if name == split else completed_tags(treebank, run.sentences, name)
                )
        return cls(
            Words.of(run.trained(treebank.words), sentence_starts(run.sentences), run.text),
            np.array(run.trained(treebank.heads)),
            1 + number_values(run.split_tags if split else run.trained(run.labels))[1],
            run.samples[: MOST_GRAMMARS if split and not unsplit else 0].transpose(2, 0, 1),
            column(run.labels),
            np.column_stack([*(each.astype(object) for each in tags.values()), column(treebank._column(FEATS))]),
            is_annotated,
            column(treebank._column(LEMMA)),
            column(treebank._column(DEPREL)),
        )

    def __len__(self) -> int:
        return len(self.heads)

    def __getitem__(self, rows: Any) -> "Trees":
        return replace(self, **{field.name: getattr(self, field.name)[rows] for field in fields(self)})
