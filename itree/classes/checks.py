"""What the rest of a treebank says of a word's tag: it fills in missing tags, and finds doubtful ones."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from itree.classes.contexts import BY_SPELLING, tree_atoms
from itree.classes.loglinear import Atoms, LogLinear, codes, rows_of
from itree.data.files import write_csv
from itree.data.treebank import DEPREL, TAG_COLUMNS, Sentence, Treebank, number_values, sentence_starts, word_positions
from itree.errors import InputError

_TEMPLATES = f"""{BY_SPELLING} other other+word other+relation other+suffix2 side+head_word distance
    relation relation+side relation+word relation+suffix2 relation+suffix3 relation+shape+first relation+head_relation
    relation+relations_below relations_below word+relations_below relation+first_child_word first_child_word
    relation+first_child_relation relation+last_child_relation first_child_word+suffix2 relation+head_word
    side+head_tag word+head_tag relation+head_tag previous_tag next_tag previous_tag+next_tag word+next_tag
    tags_below relation+first_child_tag"""
_FOLDS, _MOSTLY, _SURE = 10, 0.9, 0.8


class Suspect(NamedTuple):
    sentence: int  # from 1
    sent_id: str
    word: int  # its ID
    form: str
    given: str
    suggested: str
    score: float  # the log of the odds of the suggested tag against the given one


def _atoms(
    treebank: Treebank, sentences: Sequence[Sentence], column: str, asked: np.ndarray, **more: np.ndarray
) -> Atoms:
    """With the relations and the other tag column, if most of the `asked` words have them, and most others."""
    positions = word_positions(sentences)
    other = next(name for name in TAG_COLUMNS if name != column)
    for name, values in (("other", treebank.tags(other)), ("relation", list(treebank._column(DEPREL)))):
        filled = (cells := np.array(values)[positions]) != "_"
        if filled[asked].mean() >= _MOSTLY and filled.mean() >= _MOSTLY:
            more[name] = codes(cells)
    is_tree = np.repeat([not sentence.fault for sentence in sentences], list(map(len, sentences)))
    words, heads = [treebank.words[at] for at in positions], np.array(treebank.heads)[positions] * is_tree
    return tree_atoms(words, sentence_starts(sentences), heads, **more)


def completed_tags(treebank: Treebank, sentences: Sequence[Sentence], column: str) -> list[str]:
    """The tags of these sentences' words, with each `_` predicted. A second pass also learns from the sure guesses."""
    tags = np.array(treebank.tags(column), object)[word_positions(sentences)]
    if (given := tags != "_").all():
        return tags.tolist()
    if not given.any():
        raise InputError(f"{sentences[0].file}: no word of a valid tree has a tag; tag some, or leave out --split-tags")
    names, numbers = number_values(tags[given].tolist())
    atoms, answers, taught = _atoms(treebank, sentences, column, ~given), np.zeros(len(tags), int), given
    answers[given] = numbers
    for _ in range(2):
        log_p = LogLinear(_TEMPLATES, rows_of(atoms, taught), answers[taught], len(names)).log_probabilities(atoms)
        answers[~given], taught = log_p.argmax(1)[~given], given | (log_p.max(1) > np.log(_SURE))
    return [names[answer] for answer in answers]


def find_suspects(treebank: Treebank, column: str) -> list[Suspect]:
    """The words for which a classifier that never saw their sentence prefers another tag, the most doubtful first."""
    sentences, tags = treebank.sentences, treebank.tags(column)
    (names, given), tagged = number_values(tags), np.array(tags) != "_"
    atoms, log_p = _atoms(treebank, sentences, column, tagged, tag=given), np.zeros((len(tags), len(names)), np.float32)
    sentence_of = np.repeat(np.arange(len(sentences)), list(map(len, sentences)))
    for fold in range(_FOLDS):
        judged = sentence_of % _FOLDS == fold
        if (taught := tagged & ~judged).any() and judged.any():
            model = LogLinear(_TEMPLATES, rows_of(atoms, taught), given[taught], len(names))
            log_p[judged] = model.log_probabilities(rows_of(atoms, judged))
    log_p[:, [name == "_" for name in names]] = -np.inf
    best, ids = log_p.argmax(1), treebank._sentence_ids()
    scores = np.where(tagged, log_p.max(1) - log_p[np.arange(len(tags)), given], 0)
    suspects = []
    for at in np.argsort(-scores, kind="stable")[: np.count_nonzero(scores > 0)].tolist():
        place = int(number := sentence_of[at]) + 1, ids[number] or "", at - sentences[number].start + 1
        suspects.append(Suspect(*place, treebank.words[at], tags[at], names[best[at]], round(float(scores[at]), 2)))
    return suspects


def write_suspects(path: Path, suspects: list[Suspect]) -> None:
    write_csv(path, Suspect._fields, suspects)
