"""Fills in the tags that a treebank lacks, from the rest of its annotation."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import log_softmax

from itree.classes.contexts import BY_SPELLING, spelling_atoms, tree_atoms
from itree.classes.loglinear import Atoms, LogLinear, Rows, codes
from itree.data.treebank import DEPREL, TAG_COLUMNS, Sentence, Treebank, number_values, sentence_starts, word_positions
from itree.errors import InputError

TAG_TEMPLATES = f"""{BY_SPELLING} other other+word other+relation other+suffix2 side+head_word distance
    relation relation+side relation+word relation+suffix2 relation+suffix3 relation+shape+first relation+head_relation
    relation+relations_below relations_below word+relations_below relation+first_child_word first_child_word
    relation+first_child_relation relation+last_child_relation first_child_word+suffix2 relation+head_word
    side+head_tag word+head_tag relation+head_tag previous_tag next_tag previous_tag+next_tag word+next_tag
    tags_below relation+first_child_tag"""
_MOSTLY, _SURE = 0.9, 0.8
_SHARE_SMOOTHING = 0.1


def tag_atoms(
    treebank: Treebank, sentences: Sequence[Sentence], column: str, asked: np.ndarray, **more: np.ndarray
) -> Atoms:
    """With the relations and the other tag column, if most of the `asked` words have them, and most others."""
    positions = word_positions(sentences)
    other = next(name for name in TAG_COLUMNS if name != column)
    for name, values in (("other", treebank.tags(other)), ("relation", list(treebank.column(DEPREL)))):
        filled = (cells := np.array(values)[positions]) != "_"
        if filled[asked].mean() >= _MOSTLY and filled.mean() >= _MOSTLY:
            more[name] = codes(cells)
    is_tree = np.repeat([not sentence.fault for sentence in sentences], list(map(len, sentences)))
    words, heads = [treebank.words[at] for at in positions], np.array(treebank.heads)[positions] * is_tree
    return tree_atoms(spelling_atoms(words) | {"first": sentence_starts(sentences)} | more, heads)


def completed_tags(
    treebank: Treebank,
    sentences: Sequence[Sentence],
    column: str,
    sampled: Callable[[np.ndarray], np.ndarray] | None = None,
) -> list[str]:
    """The tags of these sentences' words, with each `_` predicted. A second pass also learns from the sure guesses.

    `sampled` takes the given tags' numbers, from 1, and returns each word's share of a sampler's draws for each tag.
    """
    tags = np.array(treebank.tags(column), object)[word_positions(sentences)]
    if (given := tags != "_").all():
        return tags.tolist()
    if not given.any():
        raise InputError(f"{sentences[0].file}: no word of a valid tree has a tag; tag some, or leave out --split-tags")
    names, numbers = number_values(tags[given].tolist())
    atoms, answers, taught = tag_atoms(treebank, sentences, column, ~given), np.zeros(len(tags), int), given
    answers[given] = numbers
    log_shares = np.log(sampled((answers + 1) * given) + _SHARE_SMOOTHING) if sampled else 0
    for _ in range(2):
        log_p = LogLinear(TAG_TEMPLATES, Rows(atoms, taught), answers[taught], len(names)).log_probabilities(atoms)
        log_p = log_softmax(log_p + log_shares, axis=1) if sampled else log_p
        answers[~given], taught = log_p.argmax(1)[~given], given | (log_p.max(1) > np.log(_SURE))
    return [names[answer] for answer in answers]
