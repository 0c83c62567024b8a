"""hLDA's Gibbs steps: a document draws its path, and then each of its tokens a level."""

from typing import NamedTuple

import numpy as np

from itree_samplers.jit import inner, kernel
from itree_samplers.topics.tokens import Tokens

# A product of this many counts, or the ratio of two such products, stays within the range of a float.
_FACTORS = 16
_MANTISSA, _BIAS = 52, 1023  # of a float


class Tree(NamedTuple):
    """Level l has the slots from `first[l]` to `first[l + 1]`, and a slot that no document passes is free."""

    first: np.ndarray
    parent: np.ndarray
    documents: np.ndarray
    sizes: np.ndarray  # n_k + Vη
    word_node: np.ndarray


@inner
def move_document(words: np.ndarray, levels: np.ndarray, path: np.ndarray, tree: Tree, amount: int) -> None:
    for level in range(len(path)):
        tree.documents[path[level]] += amount
    for i in range(len(words)):
        tree.word_node[words[i], path[levels[i]]] += amount
        tree.sizes[path[levels[i]]] += amount


@inner
def level_likelihood(
    words: np.ndarray, levels: np.ndarray, level: int, tree: Tree, eta: float, scratch: np.ndarray
) -> None:
    """Π_i (n_kw + η + r_i) / (n_k + Vη + i) for the level's slots k, as row 1 of `scratch` times 2 to its row 0.

    The product is over the document's tokens at this level, and r_i of the earlier ones are the same word. Reading
    the exponent from a float's bits vectorises, and a logarithm does not.
    """
    low, high = tree.first[level], tree.first[level + 1]
    total, above, below, sizes = scratch[0, low:high], scratch[1, low:high], scratch[2, low:high], tree.sizes[low:high]
    for k in range(len(total)):
        total[k], above[k], below[k] = 0.0, 1.0, 1.0
    seen, previous, repeats = 0, -1, 0
    for i in range(len(words) + 1):
        if i < len(words):
            if levels[i] != level:
                continue
            repeats = repeats + 1 if words[i] == previous else 0
            previous, counts = words[i], tree.word_node[words[i], low:high]
            for k in range(len(total)):
                above[k] *= counts[k] + (eta + repeats)
                below[k] *= sizes[k] + seen
            seen += 1
        if (i == len(words)) == (seen % _FACTORS > 0):
            for k in range(len(total)):
                bits = np.float64(above[k] / below[k]).view(np.int64)
                total[k] += (bits >> _MANTISSA) - _BIAS
                above[k] = np.int64(bits & (1 << _MANTISSA) - 1 | _BIAS << _MANTISSA).view(np.float64)
                below[k] = 1.0


@inner
def path_weights(
    words: np.ndarray, levels: np.ndarray, tree: Tree, free: np.ndarray, eta: float, gamma: float, scratch: np.ndarray
) -> None:
    """Row 1 of `scratch` gets, for each node, the weight of the path whose last known node it is.

    That is Π m_child / (m_parent + γ) down to the node, γ / (m + γ) if it is no leaf, and each level's likelihood.
    `free` has a free slot for each level below the root.
    """
    depth = len(tree.first) - 1
    for level in range(1, depth):
        level_likelihood(words, levels, level, tree, eta, scratch)
    exponent, weights, factor = scratch[0], scratch[1], scratch[2]
    # Each node's likelihood is taken relative to a new node's, so the levels below a path's end need no factor.
    exponent[0], factor[0], best = 0.0, 1.0, 0.0
    for level in range(1, depth):
        new_exponent, new_mantissa = exponent[free[level]], weights[free[level]]
        for k in range(np.uint64(tree.first[level]), np.uint64(tree.first[level + 1])):
            parent = tree.parent[k]
            exponent[k] += exponent[parent] - new_exponent
            factor[k] = (
                factor[parent] * weights[k] * tree.documents[k] / (new_mantissa * (tree.documents[parent] + gamma))
            )
            best = max(best, exponent[k] if tree.documents[k] else 0.0)
    for k in range(len(weights)):
        power = np.int64(min(max(exponent[k] - best + _BIAS, 0), _BIAS)) << _MANTISSA
        weights[k] = factor[k] * np.int64(power).view(np.float64)
    for k in range(tree.first[depth - 1]):
        weights[k] *= gamma / (tree.documents[k] + gamma)


@inner
def level_weights(
    counts: np.ndarray, path: np.ndarray, in_document: np.ndarray, tree: Tree, eta: float, cumulative: np.ndarray
) -> None:
    """Running sums of p(level = l) ∝ (n_dl + α) (n_kw + η) / (n_k + Vη), for the path's node k at l."""
    total = 0.0
    for level in range(len(path)):
        total += in_document[level] * (counts[path[level]] + eta) / tree.sizes[path[level]]
        cumulative[level] = total


@inner
def _find_free(tree: Tree, free: np.ndarray) -> bool:
    for level in range(1, len(free)):
        free[level] = tree.first[level]
        while tree.documents[free[level]]:
            free[level] += 1
            if free[level] == tree.first[level + 1]:
                return False
    return True


@kernel
def redraw_documents(
    tokens: Tokens,
    levels: np.ndarray,
    paths: np.ndarray,
    first: int,
    tree: Tree,
    priors: tuple[float, float, float],
    rng: np.random.Generator,
) -> int:
    """Redraw documents from `first` until the end, or until a level has no free slot. Returns the next document.

    `tree` comes with no counts. `priors` are α, γ and η.
    """
    (alpha, gamma, eta), depth = priors, paths.shape[1]
    scratch, free = np.zeros((3, len(tree.parent))), np.zeros(depth, np.uint32)
    in_document, cumulative = np.zeros(depth), np.zeros(depth)
    for d in range(len(paths)):
        low, high = tokens.start[d], tokens.start[d + 1]
        move_document(tokens.word[low:high], levels[low:high], paths[d], tree, 1)
    for d in range(first, len(paths)):
        low, high = tokens.start[d], tokens.start[d + 1]
        words, own, path = tokens.word[low:high], levels[low:high], paths[d]
        if not _find_free(tree, free):
            return d
        move_document(words, own, path, tree, -1)
        path_weights(words, own, tree, free, eta, gamma, scratch)
        left, k = rng.random() * scratch[1].sum(), 0
        for slot in range(len(tree.parent)):
            if scratch[1, slot]:
                left, k = left - scratch[1, slot], slot
                if left < 0:
                    break
        for level in range(depth - 1, -1, -1):
            if k >= tree.first[level]:
                path[level], k = k, tree.parent[k]
            else:
                path[level] = free[level]
        for level in range(1, depth):
            tree.parent[path[level]] = path[level - 1]
        move_document(words, own, path, tree, 1)

        in_document[:] = alpha
        for i in range(len(own)):
            in_document[own[i]] += 1
        for i in range(len(own)):
            counts, chosen = tree.word_node[words[i]], np.uint64(own[i])
            in_document[chosen] -= 1
            counts[path[chosen]] -= 1
            tree.sizes[path[chosen]] -= 1
            level_weights(counts, path, in_document, tree, eta, cumulative)
            left, chosen = rng.random() * cumulative[depth - 1], np.uint64(0)
            for above in range(depth - 1):
                chosen += np.uint64(cumulative[above] <= left)
            own[i] = chosen
            in_document[chosen] += 1
            counts[path[chosen]] += 1
            tree.sizes[path[chosen]] += 1
    return len(paths)
