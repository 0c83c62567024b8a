"""The kinds of children: how a head's dependents are drawn. Each is one record, in a file of its own."""

from itree.errors import check_choice
from itree_samplers.tree.children.independent import INDEPENDENT
from itree_samplers.tree.children.kind import Children
from itree_samplers.tree.children.markov import MARKOV
from itree_samplers.tree.children.simultaneous import SIMULTANEOUS

CHILDREN = {kind.name: kind for kind in (INDEPENDENT, SIMULTANEOUS, MARKOV)}


def find_children(name: str, sequence: bool) -> Children:
    """In a sequence a word has one child, so the kinds coincide."""
    check_choice("children", name, CHILDREN)
    return INDEPENDENT if sequence else CHILDREN[name]
