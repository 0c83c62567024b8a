"""The chain over trees: its state, its start, and one sweep. The words do not enter."""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from itree.labels import members, renumbered
from itree.store.checkpoints import TraceRow
from itree.topics.engine import NO_CATEGORY
from itree.topics.model.settings import ModelSettings
from itree_samplers.kernels.tree_moves import Moves

LEAF, UNUSED = 64, -1  # as in diffusion.pxd
_LEAST_PROPOSALS = 40
_USUAL_HIGHEST = 4


class Tree(NamedTuple):
    """Node 0 is the top. A parent's height is the step at which its leaves part."""

    leaf: np.ndarray  # of each document
    parent: np.ndarray
    height: np.ndarray
    spread: float  # B

    @classmethod
    def of_leaves(cls, leaf: np.ndarray, spread: float) -> "Tree":
        """They have no parents yet, and keep their order."""
        leaf = 1 + renumbered(leaf)
        return cls(leaf, np.full(leaf.max() + 1, UNUSED), np.r_[0, np.full(leaf.max(), LEAF)], spread)

    @property
    def leaves(self) -> np.ndarray:
        return np.flatnonzero(self.height == LEAF)

    def with_room(self, slots: int) -> "Tree":
        """A copy with no gaps, and then so many free slots."""
        used = np.flatnonzero(self.height != UNUSED)
        number = np.full(len(self.height) + 1, UNUSED, np.int32)
        number[used] = np.arange(len(used))
        parent, height = (
            np.pad(each, (0, slots), constant_values=UNUSED).astype(np.int32)
            for each in (number[self.parent[used]], self.height[used])
        )
        return Tree(number[self.leaf], parent, height, self.spread)

    def depth(self) -> int:
        nodes, levels = self.leaves, 0
        while len(nodes := nodes[nodes > 0]):
            nodes, levels = self.parent[nodes], levels + 1
        return levels


class Terms(NamedTuple):
    """The prior, as the kernel takes it."""

    m: float
    noise: float
    top_variance: float
    log_leaf: float
    spread: np.ndarray
    log_together: np.ndarray
    log_top: np.ndarray
    widest: int


class Target(NamedTuple):
    """The posterior that is sampled."""

    places: np.ndarray
    categories: np.ndarray  # a document that has one stays with the others that have it, and apart from the rest
    settings: ModelSettings
    precision: float

    @property
    def width(self) -> int:
        return self.settings.width(int(self.categories.max()) + 1)

    def moves(self, tree: Tree, rng: np.random.Generator) -> Moves:
        """They change `tree`, which must have room. Any height may be the highest of a new parent, if seldom."""
        settings, gamma, leaves = self.settings, self.settings.gamma, np.arange(len(tree.parent) + 1)
        log_top = gammaln(gamma) - gammaln(leaves + gamma)
        terms = Terms(
            settings.effective_dimensions,
            settings.effective_dimensions / self.precision,
            settings.top_variance,
            np.log(gamma * settings.leaf_concentration),
            np.append(tree.spread * (1 - settings.height_step) ** np.arange(LEAF), 0),
            np.log(gamma) + gammaln(leaves.clip(min=1)) + log_top,
            log_top,
            self.width,
        )
        highest = min(_USUAL_HIGHEST - 1 + int(rng.geometric(0.5)), (settings.depth or LEAF) - 1)
        is_fixed = (self.categories != NO_CATEGORY).view(np.uint8)
        return Moves(self.places, is_fixed, tree.leaf, tree.parent, tree.height, terms, highest, rng)


def start(target: Target, leaves: int, rng: np.random.Generator) -> Tree:
    """Each document goes to the nearest of so many random ones, or of the observed leaves."""
    places, is_observed = target.places, target.categories != NO_CATEGORY
    leaves = min(leaves, len(places), max(target.width ** min(target.settings.depth or 3, 3) // 2, 1))
    centres = places[rng.choice(len(places), leaves, replace=False)]
    if is_observed.any():
        observed = renumbered(target.categories[is_observed])
        centres = np.vstack([members(observed) @ places[is_observed] / np.bincount(observed)[:, None], centres])
    leaf = (places @ centres.T).argmax(1)
    leaf[is_observed] = observed if is_observed.any() else 0
    tree = Tree.of_leaves(leaf, np.mean(target.settings.spread_range).item()).with_room(len(centres))
    target.moves(tree, rng)
    return tree.with_room(0)


def sweep(target: Target, tree: Tree, rng: np.random.Generator, proposals: int) -> tuple[Tree, TraceRow]:
    """Every document, so many splits or merges, half as many regrafts, each parent's height, and B."""
    tree = tree.with_room(len(tree.parent) + 2 * proposals)
    moves = target.moves(tree, rng)
    moved = moves.move_documents()
    splits, split, merges, merged = moves.split_or_merge(proposals)
    regrafted = moves.regraft(proposals // 2)
    moves.move_heights()
    tree = tree._replace(spread=moves.move_spread(*target.settings.spread_range)).with_room(0)
    return tree, {
        "log_joint": moves.log_joint,
        "topics": len(tree.parent) - 1,
        "leaves": len(tree.leaves),
        "depth": tree.depth(),
        "spread": tree.spread,
        "moved_documents": moved / len(tree.leaf),
        "split_acceptance": split / splits if splits else None,
        "merge_acceptance": merged / merges if merges else None,
        "regraft_acceptance": regrafted / (proposals // 2),
    }


def proposals_for(tree: Tree) -> int:
    """A number that followed the state would bias the chain, so it is fixed when the burn-in ends."""
    return max(len(tree.leaves), _LEAST_PROPOSALS)
