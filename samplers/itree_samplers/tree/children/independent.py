"""Independent children: each is drawn given its head's class and its side."""

from itree.classes.lists import ChainModel
from itree_samplers.tree import moves
from itree_samplers.tree.children.kind import Children

INDEPENDENT = Children(
    "independent",
    sees_previous=False,
    list_model=lambda lists, mass, settings: ChainModel(lists, mass, markov=False, sequence=settings["sequence"]),
    redraw_tokens=lambda call: moves.sweep_independent(pairs=call.new_pairs(), rho=call.rho, **call.common()),
)
