"""Draws sentences from a fitted model."""

from dataclasses import replace

import numpy as np

from itree.classes.lists import BOUNDARY, LEFT, RIGHT
from itree.classes.tagger import Tagger
from itree.data.surface import Token, well_formed
from itree.data.treebank import DEPREL, HEAD, Treebank
from itree.data.treebank_reader import treebank_of

MOST_WORDS = 200


def draw_treebank(tagger: Tagger, sentences: int, rng: np.random.Generator) -> Treebank:
    """Of words that training had. A sentence without exactly one root, or past `MOST_WORDS`, is drawn again."""
    emissions, trees = tagger.emissions[: tagger.entries.size].tocsc(), list[tuple[list[int], list[int]]]()
    while len(trees) < sentences:
        trees += filter(None, [_draw_tree(tagger, rng)])

    def token(k: int) -> Token:
        column = slice(*emissions.indptr[k : k + 2])
        entry = rng.choice(emissions.indices[column], p=emissions.data[column] / emissions.data[column].sum())
        return Token(word := tagger.entries.vocabulary[entry], (word,))

    treebank = well_formed(treebank_of(("the sample", 1, list(map(token, classes))) for classes, _ in trees))
    labels, heads = [tagger.names[k] for classes, _ in trees for k in classes], [h for _, own in trees for h in own]
    cells = {HEAD: list(map(str, heads)), DEPREL: ["dep" if head else "root" for head in heads]}
    drawn = [replace(sentence, fault=None) for sentence in treebank.sentences]
    return replace(treebank, lines=treebank.edited_lines({"Class": labels}, cells), heads=heads, sentences=drawn)


def _draw_tree(tagger: Tagger, rng: np.random.Generator) -> tuple[list[int], list[int]] | None:
    """The words' classes and heads, in the sentence's order."""
    classes, parents, order = [BOUNDARY], [0], [0]
    for node, own in enumerate(classes):
        for side in (RIGHT, LEFT) if node and not tagger.sequence else (RIGHT,):
            children = range(len(classes), len(classes) + len(drawn := tagger.sides[side].draw(own, rng)))
            classes += drawn
            parents += [node] * len(drawn)
            at = order.index(node) + (side == RIGHT)
            order[at:at] = children if side == RIGHT else reversed(children)
        if len(classes) > MOST_WORDS + 1 or parents[1:].count(0) != 1:
            return None
    return [classes[node] for node in order[1:]], [order.index(parents[node]) for node in order[1:]]
