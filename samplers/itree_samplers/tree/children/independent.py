"""Independent children: each is drawn given its head's class and its side."""

from itree.classes.lists import ChainModel
from itree_samplers.kernels import independent
from itree_samplers.tree.children.kind import Children

INDEPENDENT = Children(
    "independent",
    sees_previous=False,
    list_model=lambda lists, mass, settings: ChainModel(lists, mass, markov=False, sequence=settings["sequence"]),
    redraw_tokens=independent.sweep,
)
