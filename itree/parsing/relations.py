"""Labels the arcs of a tree with relations."""

from dataclasses import replace

import numpy as np

from itree.classes.contexts import Relatives, tree_atoms
from itree.classes.loglinear import Atoms, LogLinear, Rows
from itree.data.treebank import number_values
from itree.parsing.morphology import Analyses
from itree.parsing.training import Trees
from itree.parsing.words import Words

_TEMPLATES = """tag+side word+side suffix2+side suffix3+tag shape+tag tag+head_tag+side tag+head_tag+distance
    word+head_tag+side tag+head_word+side word+head_word tag+head_tag+grandparent_tag+side tag+side+head_suffix2
    suffix2+head_suffix2+side tag+side+first_child_tag+head_tag tag+side+first_child_word
    first_child_word+head_tag+side first_child_word+head_word first_child_word+word first_child_suffix2+suffix2+side
    tag+second_child_word+side tag+first_child_tag+second_child_tag+side tag+last_child_tag+last_child_side+side
    tag+last_child_word+side tag+tags_below+side tag+tags_below+head_tag+side tag+side+head_tags_below
    word+head_tags_below tag+side+left_sibling_tag+left_sibling_side+head_tag
    tag+side+right_sibling_tag+right_sibling_side+head_tag tag+side+left_sibling_word tag+side+right_sibling_word
    tag+side+right_sibling_word+head_tag tag+side+first_sibling_word+head_tag
    tag+side+left_sibling_tag+right_sibling_tag word+side+right_sibling_tag tag+side+previous_tag+next_tag
    tag+previous_word+side tag+next_word+side word+next_tag word+previous_tag analysis+head_tag+side
    tag+inflection+head_kind kind+head_kind+side agreement+tag+head_tag inflection+head_word
    inflection+first_child_tag+head_tag agreement+inflection+head_tag+side feature0+head_tag feature1+head_tag
    text0+side text2+head_tag+side text1+head_text1+side tag+side+head_text2 first_child_text1+side+tag"""


def relation_atoms(analyses: Analyses, words: Words, chosen: np.ndarray, heads: np.ndarray) -> Atoms:
    head = Relatives.within(words.first, heads).head
    agreement = analyses.agreement(chosen, chosen[head]) * (heads > 0)
    return tree_atoms({**words.atoms, **analyses.atoms(chosen), "agreement": agreement}, heads)


class Relations:
    def __init__(self, analyses: Analyses, trees: Trees, guessed: np.ndarray) -> None:
        """`guessed` has an analysis for each word from a model that never saw it, as new words will."""
        given, self._analyses = (trees.relations != "_") & trees.has_head, analyses
        if not given.any():
            trees, given = replace(trees, relations=np.where(trees.heads > 0, "dep", "root")), np.ones(len(trees), bool)
        self.names, answers = number_values(trees.relations[given].tolist())
        atoms = Rows(relation_atoms(analyses, trees.words, guessed, trees.heads), given)
        self._model = LogLinear(_TEMPLATES, atoms, answers, len(self.names))
        # Whether training had each relation for a word with a head, and for a root.
        self._seen = np.zeros((2, len(self.names)), bool)
        self._seen[(atoms["side"] == 0).astype(int), answers] = True

    def scores(self, words: Words, analyses: np.ndarray, heads: np.ndarray) -> np.ndarray:
        """Each word's log probability of each relation."""
        is_seen = self._seen[(heads == 0).astype(int)]
        scores = self._model.log_probabilities(relation_atoms(self._analyses, words, analyses, heads))
        return np.where(is_seen | ~is_seen.any(1, keepdims=True), scores, -np.inf)

    def __call__(self, words: Words, analyses: np.ndarray, heads: np.ndarray) -> np.ndarray:
        return np.array(self.names, object)[self.scores(words, analyses, heads).argmax(1)]
