"""Labels the arcs of a tree with relations."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from itree.classes.contexts import Relatives
from itree.classes.loglinear import Atoms, LogLinear
from itree.data.treebank import number_values

_TEMPLATES = """tag+side word+side class+side suffix2+side suffix3+tag shape+tag tag+head_tag+side tag+head_tag+distance
    word+head_tag+side tag+head_word+side word+head_word class+head_class+side class+head_tag+side tag+head_class+side
    tag+head_tag+grandparent_tag+side tag+side+head_suffix2 suffix2+head_suffix2+side
    tag+side+first_child_tag+head_tag tag+side+first_child_word first_child_word+head_tag+side
    first_child_word+head_word
    first_child_class+side+head_tag first_child_word+word first_child_suffix2+suffix2+side tag+second_child_word+side
    tag+first_child_tag+second_child_tag+side tag+last_child_tag+last_child_side+side tag+last_child_word+side
    tag+tags_below+side tag+tags_below+head_tag+side tag+side+head_tags_below word+head_tags_below
    tag+side+left_sibling_tag+left_sibling_side+head_tag tag+side+right_sibling_tag+right_sibling_side+head_tag
    tag+side+left_sibling_word tag+side+right_sibling_word tag+side+right_sibling_word+head_tag
    tag+side+left_sibling_class tag+side+right_sibling_class tag+side+first_sibling_word+head_tag
    tag+side+left_sibling_tag+right_sibling_tag word+side+right_sibling_tag tag+side+previous_tag+next_tag
    tag+previous_word+side tag+next_word+side word+next_tag word+previous_tag"""
# A head has at most one child in each of these groups: in UD, and in the Penn, Stanford and TIGER schemes.
_ONE_A_HEAD = ({"nsubj", "csubj", "nsubjpass", "csubjpass", "subj", "sbj", "sb"}, {"obj", "dobj", "oa"})


class Relations:
    def __init__(self, atoms: Atoms, relations: Sequence[str]) -> None:
        self._names, answers = number_values(relations)
        self._model = LogLinear(_TEMPLATES, atoms, answers, len(self._names))
        # Whether training had each relation for a word with a head, and for a root.
        self._seen = np.zeros((2, len(self._names)), bool)
        self._seen[(atoms["side"] == 0).astype(int), answers] = True
        bases = [name.lower().partition(":")[0] * (not name.endswith(":outer")) for name in self._names]
        self._groups = np.array([[base in group for base in bases] for group in _ONE_A_HEAD])

    def __call__(self, atoms: Atoms, first: np.ndarray, heads: np.ndarray) -> list[str]:
        """Where children compete to be the subject or the object, it goes to the one that would lose most."""
        scores = np.where(self._seen[(heads == 0).astype(int)], self._model.log_probabilities(atoms), -1e6)
        head_of = Relatives.within(first, heads).head
        for group in [*self._groups] * len(self._groups):
            claims = defaultdict(list)
            for word in np.flatnonzero(group[scores.argmax(1)] & (heads > 0)):
                claims[head_of[word]].append(word)
            for rivals in (np.array(words) for words in claims.values() if len(words) > 1):
                loss = scores[rivals].max(1) - scores[rivals][:, ~group].max(1, initial=-1e6)
                scores[np.ix_(np.delete(rivals, loss.argmax()), group)] = -np.inf
        return [self._names[best] for best in scores.argmax(1)]
