"""What the training trees always obey, and parses that obey it too. No tag or relation is named here.

A *rule* has contexts and outcomes, such as a word's relation and its tag. If a context was seen n times, and n₁ of its
outcomes only once, then a new outcome has a chance of about (n₁ + ½) / (n + 1) (Good, 1953). A parse pays for an
outcome that training never had in proportion to the log of that chance, and is changed where that pays.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from itree._repairs import count_patterns, repair
from itree.data.treebank import features_of, number_values
from itree.parsing.morphology import Analyses
from itree.parsing.training import Trees

_STRENGTH, _LIKELY = 2.5, 0.1  # nats for each nat by which a new outcome's chance is under this
_PLACES = 5  # before the head, after it, as the root, on an arc that crosses, and crossed by one


class Options(NamedTuple):
    """Each word's candidates, with their log probabilities."""

    kinds: np.ndarray
    lemmas: np.ndarray
    analysis_scores: np.ndarray
    heads: np.ndarray
    head_scores: np.ndarray
    relation_scores: np.ndarray  # of every relation


class Rules:
    def __init__(self, analyses: Analyses, trees: Trees, relations: list[str]) -> None:
        """It learns from the sentences that have every head and relation, if any does."""
        sentence, relation_of = trees.words.first.cumsum() - 1, {name: at for at, name in enumerate(relations)}
        is_whole = np.bincount(sentence, ~trees.has_head | (trees.relations == "_"))[sentence] == 0
        trees = trees[is_whole] if is_whole.any() else trees
        coarse = [
            upos if upos != "_" else xpos if xpos != "_" else str(tag)
            for tag, (upos, xpos, _) in zip(analyses.tag, analyses.columns, strict=True)
        ]
        self.tag_of = number_values(coarse)[1].astype(np.int64)
        # An analysis's *kind* is its tag with the names of its features.
        kinds = [str([tag, *features_of(cells[-1])]) for tag, cells in zip(coarse, analyses.columns, strict=True)]
        self.kind_of = number_values(kinds)[1].astype(np.int64)
        self.tag = self.tag_of[np.unique(self.kind_of, return_index=True)[1]]
        self.base = number_values([name.partition(":")[0] for name in relations])[1].astype(np.int64)
        self._lemma_of = {lemma: at for at, lemma in enumerate(dict.fromkeys(trees.lemmas.tolist()), 1)}
        given = np.where(trees.relations != "_", trees.relations, np.where(trees.heads > 0, "dep", "root"))
        relation, kind = np.array([relation_of.get(name, 0) for name in given]), self.kind_of[analyses.of(trees)]
        tag = self.tag[kind]

        base, lemmas = self.base[relation], len(self._lemma_of) + 1
        tags, bases = self.tag_of.max() + 1, self.base.max() + 1
        # Each rule's contexts, as training had them, and its numbers of contexts and of outcomes: as in repairs.pyx.
        rules = [
            (base, bases, tags),
            (tag, tags, bases),
            (base, bases, _PLACES),
            (tag, tags, lemmas),
            (base, bases, lemmas),
            (base, bases, bases),
            (tag * bases + base, tags * bases, bases),
            (base, bases, len(self.tag)),
            (relation, len(relations), len(relations)),  # and a sibling's, which differs at most in its subtype
        ]
        self.outcomes = np.array([outcomes for _, _, outcomes in rules], np.int64)
        self.first_cell = np.cumsum([0, *(contexts * outcomes for _, contexts, outcomes in rules)], dtype=np.int64)
        self.cells = np.zeros(self.first_cell[-1], np.float32)
        count_patterns(
            self,
            trees.words.starts(),
            trees.heads.astype(np.int64) - 1,
            relation,
            kind,
            self.lemma_numbers(trees.lemmas),
        )
        for (seen, contexts, _), (start, stop) in zip(rules, pairwise(self.first_cell), strict=True):
            counts = self.cells[start:stop].reshape(contexts, -1)
            chance = ((counts == 1).sum(1) + 0.5) / (np.bincount(seen, minlength=contexts) + 1)
            counts[:] = (counts == 0) * (_STRENGTH * np.log(_LIKELY / chance).clip(min=0))[:, None]

    def lemma_numbers(self, lemmas: np.ndarray) -> np.ndarray:
        """0 for one that training lacked."""
        return np.array([self._lemma_of.get(lemma, 0) for lemma in lemmas.ravel().tolist()], np.int64).reshape(
            lemmas.shape
        )

    def repair(
        self, starts: np.ndarray, options: Options, analysis: np.ndarray, head: np.ndarray, relation: np.ndarray
    ) -> None:
        """Each word's three choices, as places among its candidates, are changed in place."""
        kinds = np.int64, np.int64, np.float32, np.int64, np.float32, np.float32
        repair(self, starts, Options._make(map(np.ascontiguousarray, options, kinds)), analysis, head, relation)
