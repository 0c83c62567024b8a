"""The second pass: each word's analysis and head are chosen again, in the light of the whole draft.

It learns from drafts of sentences that their drafter never saw, and so learns where drafts go wrong.
"""

from typing import NamedTuple

import numpy as np

from itree.classes.contexts import NOBODY, Lazy, Neighbours, Relatives, distance_band, of, tree_atoms, words_between
from itree.classes.loglinear import Atoms, LogLinear, Rows, codes
from itree.parsing.decoding import CANDIDATES, Choices
from itree.parsing.drafting import Draft
from itree.parsing.morphology import Analyses
from itree.parsing.training import Trees
from itree.parsing.words import Words

_ANALYSIS_TEMPLATES = """score rank new_tag+tag new_analysis new_inflection+relation new_kind+relation
    new_tag+relation+head_tag new_inflection+first_child_word new_inflection+previous_word new_tag+tags_below
    new_kind+relations_below new_kind+first_child_word new_tag+previous_tag new_tag+next_tag
    new_analysis+previous_analysis new_analysis+next_analysis with_head+relation with_head+new_tag+head_tag
    with_first_child+first_child_relation with_second_child+second_child_relation with_last_child+last_child_relation
    with_previous+new_tag+previous_tag with_next+new_tag+next_tag with_second_previous+new_tag+second_previous_tag
    with_second_next+new_tag+second_next_tag with_left_sibling+relation+left_sibling_relation
    with_right_sibling+relation+right_sibling_relation new_inflection+head_relation+relation
    new_inflection+new_tag+head_kind+side new_inflection+head_word"""
_HEAD_TEMPLATES = """by_grammar by_rescorer by_grammar+by_rescorer is_drafted+rank by_grammar+tag by_rescorer+tag
    by_rescorer+unknown by_grammar+unknown crossed crossed+by_rescorer crossed+tag+new_tag crossed+agreement+tag
    kinship+tag+new_tag kinship+relation kinship+relation+new_relation relation+new_relation+new_side
    relation+new_tag+has_like tag+new_relation+new_side agreement+tag+new_tag+is_drafted
    agreement+relation+new_relation relation+new_relations_below first_child_word+new_tag+new_side
    first_child_word+new_word relation+new_word
    first_child_relation+first_child_tag+new_tag+new_first_child_tag+new_side tag+relations_below+new_tag+new_side
    new_distance+tag+new_tag new_distance+crossed new_distance+relation tag+new_tag+new_head_tag+new_side+new_own_side
    kind+new_kind+new_side+first_child_relation gap+new_side+tag gap+relation+new_tag word+new_relation+new_side
    word+kinship first_child_word+new_text1 text1+new_text1 inflection+new_tag+has_like harmony+tag+new_tag+is_drafted
    harmony+crossed+tag harmony+relation harmony+drafted_harmony+tag harmony+best_harmony+tag+new_tag
    harmony+rhyme+kind+new_tag harmony+drafted_harmony+relation+head_tag+new_tag harmony+new_relations_below+tag"""


def _band(log_probabilities: np.ndarray) -> np.ndarray:
    return np.searchsorted(
        np.log([0.001, 0.003, 0.01, 0.03, 0.1, 0.25, 0.5, 0.75, 0.9, 0.97]), log_probabilities.ravel()
    )


class Candidates(NamedTuple):
    choices: Choices
    atoms: Atoms  # a row for each candidate of each word


class Reviser:
    """Of one kind of choice."""

    def __init__(self, templates: str, candidates: Candidates, right: np.ndarray, taught: np.ndarray) -> None:
        choices, is_right = candidates.choices, candidates.choices.values == right[:, None]
        words = np.flatnonzero(taught & is_right.any(1))
        rows, self._model = (words[:, None] * CANDIDATES + np.arange(CANDIDATES)).ravel(), None
        if len(words):
            starts, offsets = CANDIDATES * np.arange(len(words) + 1), choices.scores.ravel()[rows]
            answers = is_right[words].argmax(1)
            self._model = LogLinear(
                templates, Rows(candidates.atoms, rows), answers, 1, starts, offsets, rate=0.05, epochs=2
            )

    def __call__(self, candidates: Candidates) -> Choices:
        values, scores = candidates.choices
        return Choices(
            values, scores + self._model.scores(candidates.atoms).reshape(scores.shape) if self._model else scores
        )


def analysis_candidates(analyses: Analyses, words: Words, draft: Draft) -> Candidates:
    own, new, chosen = np.arange(len(words)).repeat(CANDIDATES), draft.analyses.ravel(), draft.analyses[:, 0]
    more = {f"new_{name}": values for name, values in analyses.atoms(new).items()}
    others = Relatives.within(words.first, draft.tree)._asdict() | Neighbours.within(words.first)._asdict()
    for who, other in others.items():
        more[f"with_{who}"] = analyses.agreement(new, chosen[other][own]) * (other != NOBODY)[own]
    more |= {"score": _band(draft.analysis_scores), "rank": np.tile(np.arange(CANDIDATES), len(words))}
    return Candidates(
        Choices(draft.analyses, draft.analysis_scores), Rows(_drafted(analyses, words, draft, chosen), own, more)
    )


def head_candidates(analyses: Analyses, words: Words, draft: Draft, options: Choices) -> Candidates:
    """`options` has the revised analyses."""
    chosen = options.chosen()
    atoms, start = _drafted(analyses, words, draft, chosen), words.bounds()[0]
    own, head = np.arange(len(words)).repeat(CANDIDATES), Relatives.within(words.first, draft.tree).head
    new = np.where(draft.heads == 0, NOBODY, draft.heads + start[:, None] - 1).ravel()
    is_root, offset, grandparent = new == NOBODY, np.where(new == NOBODY, 0, own - new), of(head, head)
    kin = [
        new == head[own],
        is_root,
        new == grandparent[own],
        of(head, new) == head[own],
        of(head, new) == own,
        of(grandparent, new) == own,
        of(grandparent, new) == head[own],
    ]
    relation = atoms["relation"].astype(np.int64)
    pairs, counts = np.unique(head << 32 | relation, return_counts=True)
    place = np.searchsorted(pairs, wanted := new << 32 | relation[own]).clip(0, len(pairs) - 1)
    harmony = analyses.harmony(options, new, own)
    crossed, gap = words_between(head, own, new, start)
    more = {
        "by_grammar": _band(draft.by_grammar),
        "by_rescorer": _band(draft.by_rescorer),
        "rank": np.tile(np.arange(CANDIDATES), len(words)),
        "is_drafted": kin[0],
        "kinship": np.select(kin, range(len(kin)), -1),
        "has_like": counts[place] * (pairs[place] == wanted) > kin[0],
        "agreement": analyses.agreement(chosen[own], chosen[new]) * ~is_root,
        "harmony": harmony,
        "drafted_harmony": analyses.harmony(options, head, np.arange(len(words)))[own],
        "best_harmony": harmony.reshape(-1, CANDIDATES).max(1)[own],
        "rhyme": atoms["suffix1"][own] == of(atoms["suffix1"], new),
        "unknown": 2 * draft.is_unknown[own] + draft.is_unknown[new] * ~is_root,
        "crossed": crossed,
        "gap": gap,
        "new_own_side": of(atoms["side"], new),
        "new_side": np.sign(offset),
        "new_distance": distance_band(offset),
    }
    return Candidates(Choices(draft.heads, draft.head_scores), Lazy(Rows(atoms, own, more), {"new": new}, atoms))


def _drafted(analyses: Analyses, words: Words, draft: Draft, chosen: np.ndarray) -> Atoms:
    return tree_atoms({**words.atoms, **analyses.atoms(chosen), "relation": codes(draft.relations)}, draft.tree)


class Revision:
    def __init__(self, analyses: Analyses, trees: Trees, draft: Draft) -> None:
        self._analyses, words = analyses, trees.words
        options = analysis_candidates(analyses, words, draft)
        self._of_analyses = Reviser(_ANALYSIS_TEMPLATES, options, analyses.of(trees), trees.is_annotated)
        heads = head_candidates(analyses, words, draft, self._of_analyses(options))
        self._of_heads = Reviser(_HEAD_TEMPLATES, heads, trees.heads, trees.has_head)

    def __call__(self, words: Words, draft: Draft) -> tuple[Choices, Choices]:
        """The analyses and the heads, scored anew."""
        options = self._of_analyses(analysis_candidates(self._analyses, words, draft))
        return options, self._of_heads(head_candidates(self._analyses, words, draft, options))
