"""Markov children: each is also drawn given the class of the sibling before it."""

from itree.classes.lists import ChainModel
from itree_samplers.kernels import markov
from itree_samplers.tree.children.kind import Children

MARKOV = Children(
    "markov",
    sees_previous=True,
    list_model=lambda lists, mass, settings: ChainModel(lists, mass, markov=True),
    redraw_tokens=markov.sweep,
)
