"""A run's trees as the parser learns from them: a column for each kind of annotation."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from itree.classes.missing_tags import completed_tags
from itree.classes.result import TreeResult
from itree.data.treebank import DEPREL, FEATS, INFERRED, LEMMA, TAG_COLUMNS, number_values, sentence_starts
from itree.errors import InputError
from itree.parsing.decoding import lifted
from itree.parsing.words import Words

# A treebank of fewer words is small. Its parser is less sure, and gains a point from more grammars and less pruning.
SMALL = 10_000
_GRAMMARS, _GRAMMARS_IF_SMALL = 2, 4  # one a chain
LONGEST_SENTENCE = 300  # to learn from; the cost is the cube of the length


@dataclass(frozen=True)
class Trees:
    words: Words
    heads: np.ndarray  # from 1 within the sentence; 0 is the root
    projective_heads: np.ndarray  # for the grammar, which can make no others
    tags: np.ndarray  # those of the grammar, from 1
    subclasses: np.ndarray  # (words, chains, samples)
    labels: np.ndarray  # as in tagged.conllu
    columns: np.ndarray  # (words, 3) UPOS, XPOS and FEATS
    is_annotated: np.ndarray  # false if the tag that was split had to be inferred
    has_head: np.ndarray  # false if the head had to be
    lemmas: np.ndarray
    relations: np.ndarray

    @classmethod
    def of(cls, run: TreeResult, unsplit: bool) -> Self:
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
        words = Words.of(run.trained(treebank.words), sentence_starts(run.sentences), run.text)
        start, stop = words.bounds()
        if not (kept := stop - start <= LONGEST_SENTENCE).any():
            raise InputError(f"every sentence has over {LONGEST_SENTENCE} words, too many for a parser; split them")
        heads = np.array(run.trained(treebank.heads))[kept]
        grammars = _GRAMMARS_IF_SMALL if len(heads) < SMALL else _GRAMMARS
        return cls(
            words[kept],
            heads,
            lifted(words[kept], heads),
            1 + number_values((tags[split] if split else column(run.labels))[kept].tolist())[1],
            run.samples[: grammars if split and not unsplit else 0].transpose(2, 0, 1)[kept],
            column(run.labels)[kept],
            np.column_stack([*(each.astype(object) for each in tags.values()), column(treebank.column(FEATS))])[kept],
            is_annotated[kept],
            (column(treebank.misc(INFERRED)) != "Yes")[kept],
            column(treebank.column(LEMMA))[kept],
            column(treebank.column(DEPREL))[kept],
        )

    def __len__(self) -> int:
        return len(self.heads)

    def __getitem__(self, rows: Any) -> "Trees":
        return replace(self, **{field.name: getattr(self, field.name)[rows] for field in fields(self)})
