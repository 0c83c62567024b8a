"""Fills in the heads that partly annotated trees lack, so that a sampler and a grammar can learn from them."""

import logging
from dataclasses import replace

import numpy as np
from scipy.special import log_softmax

from itree.classes.contexts import NOBODY
from itree.classes.missing_tags import completed_tags
from itree.data.treebank import HEAD, INFERRED, NO_HEAD, Treebank, number_values, sentence_starts, word_positions
from itree.data.treebank_reader import tree_fault
from itree.parsing.decoding import CANDIDATES, Choices, all_pairs, best_trees
from itree.parsing.morphology import Analyses
from itree.parsing.rescoring import Rescorer
from itree.parsing.training import LONGEST_SENTENCE, Trees
from itree.parsing.words import Words

_MARGIN, _BLOCK = 0.4, 5000


def completed_trees(treebank: Treebank) -> Treebank:
    """Each inferred head is marked in MISC. A sentence that has no head at all, or a wrong one, stays no tree."""
    cells, heads = list(treebank.column(HEAD)), np.array(treebank.heads)
    is_open = np.array([cell.strip() == "_" for cell in cells])
    usable = [
        each
        for each in treebank.sentences
        if len(each) <= LONGEST_SENTENCE
        and not (own := is_open[each.start : each.stop]).all()
        and not tree_fault(np.where(own, 0, heads[each.start : each.stop]).tolist())
    ]
    if not (partial := {each for each in usable if each.fault}):
        return treebank

    at, columns = word_positions(usable), treebank.filled_tag_columns()
    has_tags = columns and any(treebank.tags(columns[0])[word] != "_" for word in at)
    tags = completed_tags(treebank, usable, columns[0]) if has_tags else ["_"] * len(at)
    words = Words.of([treebank.words[word] for word in at], sentence_starts(usable), None)
    blank = np.full(len(at), "_", object)
    given, numbers = heads[at], 1 + number_values(tags)[1]
    trees = Trees(
        words,
        given,
        given,
        numbers,
        blank,
        blank,
        np.column_stack([blank] * 3),
        ~is_open[at],
        ~is_open[at],
        blank,
        blank,
    )
    analyses = Analyses(trees)
    guessed = Choices(analyses.of(trees)[:, None], np.zeros((len(at), 1)))
    rescorer = Rescorer(analyses, trees, guessed)
    for block in words.blocks(_BLOCK):
        head, child = all_pairs(some := words[block])
        places = child, np.where(head == NOBODY, 0, head - some.bounds()[0][child] + 1)
        scores = np.full((len(some), places[1].max() + 1), -np.inf)
        scores[places] = rescorer(some, guessed.of(block), head, child)
        heads[at[block]] = best_trees(
            some, Choices.best(log_softmax(scores, axis=1), CANDIDATES), _MARGIN, given[block]
        )

    is_filled = is_open & (heads != NO_HEAD)
    logging.getLogger(__name__).info(f"Inferred {is_filled.sum():,} missing heads, in {len(partial):,} sentences.")
    marks = {INFERRED: np.where(is_filled, "Yes", np.array(treebank.misc(INFERRED), object)).tolist()}
    return replace(
        treebank,
        heads=heads.tolist(),
        lines=treebank.edited_lines(marks, {HEAD: np.where(is_filled, heads.astype(str), cells).tolist()}),
        sentences=[replace(each, fault=None) if each in partial else each for each in treebank.sentences],
    )
