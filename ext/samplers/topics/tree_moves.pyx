"""The moves of the topic tree's sampler. Each leaves the log joint of `diffusion.pxd` invariant."""

import numpy as np

from libc.math cimport INFINITY, exp, expf, log, log1p, sqrt

from arrays cimport bit_generator, bitgen_t, cnp, doubles, floats, int32_t, int32s, intp, random, uint8_t, uint8s, zeros
from diffusion cimport (
    LEAF, TOP, UNUSED, Place, Tree, add_document, add_leaf, dot, graft, lift, log_joint, new_node, prune, send, send_all,
    settle, vector,
)
from grafts cimport Grafts, Vector, choose, normalise, weigh_grafts
from machine cimport vectorised

cnp.import_array()

cdef enum:
    LANES = 32

cdef float LEAST_PROPOSAL = -14  # a leaf's log weight beside the best one's
cdef double PARTNER_SHARPNESS = 15  # a leaf whose cosine is higher by 0.2 is a merge's partner twenty times as often

cdef struct Chain:
    Tree tree
    Grafts grafts
    bitgen_t *rng
    intp count  # of documents
    const float *places
    const uint8_t *is_fixed
    int32_t *leaf
    # Scratch
    int32_t *members
    uint8_t *has_left
    int32_t *leaves
    double *chances
    double *sums
    float *columns
    float *slopes
    float *offsets
    float *weights
    intp taken  # of the proposals


cdef class Moves:
    """Changes the arrays `leaf`, `parent` and `height` in place. A leaf with no parent is grafted at random.

    Half of the slots must be free. No new parent is higher than `highest`.
    """

    cdef Chain chain
    cdef list owner

    def __init__(self, places, is_fixed, leaf, parent, height, terms, intp highest, rng):
        cdef Chain *chain = &self.chain
        cdef Tree *tree = &chain.tree
        cdef intp slots = len(parent), size = places.shape[1], count = len(leaf), padded = slots + LANES
        self.owner = owner = [places, is_fixed, leaf, parent, height, terms, rng]
        chain.rng, chain.count, chain.places = bit_generator(rng), count, floats(places)
        chain.is_fixed, chain.leaf = uint8s(is_fixed), int32s(leaf)
        tree.slots, tree.dimensions, tree.parent, tree.height = slots, size, int32s(parent), int32s(height)
        tree.m, tree.noise, tree.log_leaf, tree.top_variance = terms.m, terms.noise, terms.log_leaf, terms.top_variance
        tree.spread, tree.log_together = doubles(terms.spread), doubles(terms.log_together)
        tree.log_top, tree.widest, tree.highest = doubles(terms.log_top), terms.widest, highest
        tree.documents = <int32_t *> zeros(owner, slots, sizeof(int32_t))
        tree.leaves = <int32_t *> zeros(owner, slots, sizeof(int32_t))
        tree.children = <int32_t *> zeros(owner, slots, sizeof(int32_t))
        tree.child_sum = <int32_t *> zeros(owner, slots, sizeof(int32_t))
        tree.p = <double *> zeros(owner, slots, sizeof(double))
        tree.h = <double *> zeros(owner, slots * size, sizeof(double))
        chain.grafts.places = <Place *> zeros(owner, slots * (highest + 1), sizeof(Place))
        chain.grafts.gains = <double *> zeros(owner, slots * (highest + 1), sizeof(double))
        chain.grafts.vectors = <Vector *> zeros(owner, slots, sizeof(Vector))
        chain.grafts.means = <double *> zeros(owner, slots * size, sizeof(double))
        chain.members = <int32_t *> zeros(owner, count + 1, sizeof(int32_t))
        chain.has_left = <uint8_t *> zeros(owner, count, sizeof(uint8_t))
        chain.leaves = <int32_t *> zeros(owner, slots, sizeof(int32_t))
        chain.chances = <double *> zeros(owner, slots, sizeof(double))
        chain.sums = <double *> zeros(owner, 2 * size, sizeof(double))
        chain.columns = <float *> zeros(owner, padded * size, sizeof(float))
        chain.slopes = <float *> zeros(owner, padded, sizeof(float))
        chain.offsets = <float *> zeros(owner, padded, sizeof(float))
        chain.weights = <float *> zeros(owner, padded, sizeof(float))
        with nogil:
            load(chain)

    @property
    def log_joint(self):
        """Less the terms that no move changes."""
        return log_joint(&self.chain.tree)

    def move_documents(self):
        """Returns the number that moved."""
        self.chain.taken = 0
        with nogil:
            move_documents(&self.chain)
        return self.chain.taken

    def split_or_merge(self, intp proposals):
        """Returns how many splits were proposed and taken, and how many merges."""
        cdef intp counts[4]
        counts[:] = [0, 0, 0, 0]
        with nogil:
            split_or_merge(&self.chain, proposals, counts)
        return counts

    def regraft(self, intp proposals, double coldness=1):
        """Returns the number of subtrees that moved. With a `coldness`, the target is raised to that power."""
        self.chain.taken = 0
        with nogil:
            regraft(&self.chain, proposals, coldness)
        return self.chain.taken

    def move_heights(self, double coldness=1):
        with nogil:
            move_heights(&self.chain, coldness)

    def move_spread(self, double least, double most, double coldness=1):
        """Scales `terms.spread` in place, under a prior that is uniform in its logarithm. Returns the whole variance."""
        with nogil:
            move_spread(&self.chain, least, most, coldness)
        return self.chain.tree.spread[0]

    def grafts(self, intp node):
        """For tests: each place for this subtree as (node, height), with the log joint that it would give."""
        cdef Chain *chain = &self.chain
        cdef Place old = prune(&chain.tree, node)
        weigh_grafts(&chain.tree, &chain.grafts, node)
        found = {
            (chain.grafts.places[i].node, chain.grafts.places[i].height): log_joint(&chain.tree) + chain.grafts.gains[i]
            for i in range(chain.grafts.count)
        }
        graft(&chain.tree, node, old)
        return found


cdef inline intp below(Chain *chain, intp count) noexcept nogil:
    return <intp> (random(chain.rng) * count)


cdef inline bint accepts(Chain *chain, double log_ratio) noexcept nogil:
    return log(random(chain.rng)) < log_ratio


cdef inline const float *place_of(const Chain *chain, intp document) noexcept nogil:
    return chain.places + document * chain.tree.dimensions


cdef inline intp list_leaves(Chain *chain) noexcept nogil:
    """Those in the tree."""
    cdef intp count = 0, node
    for node in range(chain.tree.slots):
        if chain.tree.height[node] == LEAF and chain.tree.parent[node] != UNUSED:
            chain.leaves[count], count = node, count + 1
    return count


cdef inline double weigh_places(Chain *chain, intp node, double coldness) noexcept nogil:
    """Returns the log of the joint's sum over all places of a subtree that is cut off."""
    weigh_grafts(&chain.tree, &chain.grafts, node)
    return log_joint(&chain.tree) + normalise(chain.grafts.gains, chain.grafts.count, coldness)


cdef inline Place draw_place(Chain *chain) noexcept nogil:
    return chain.grafts.places[choose(chain.grafts.gains, chain.grafts.count, 1, chain.rng)]


cdef inline bint can_return(const Tree *tree, Place place) noexcept nogil:
    return place.height == tree.height[place.node] or place.height <= tree.highest


cdef vectorised load(Chain *chain) noexcept nogil:
    cdef Tree *tree = &chain.tree
    cdef intp document, node
    for document in range(chain.count):
        add_document(tree, chain.leaf[document], place_of(chain, document), 1)
    send_all(tree)
    for node in range(tree.slots):
        if tree.height[node] == LEAF and tree.parent[node] == UNUSED:
            weigh_places(chain, node, 1)
            graft(tree, node, draw_place(chain))


# Documents


cdef inline double lone_slope(const Tree *tree, double size) noexcept nogil:
    """If a leaf of this size with the sum s had no parent, a document y would add slope · (s·y + ‖y‖²/2) + offset."""
    return tree.m / (tree.noise * (size + 1 + tree.noise / tree.spread[0]))


cdef inline double lone_offset(const Tree *tree, double size, double square) noexcept nogil:
    cdef double weight = size + tree.noise / tree.spread[0]
    return log(size) - lone_slope(tree, size) * square / (2 * weight) - tree.m / 2 * log1p(1 / weight)


cdef inline double square_sum(const Tree *tree, intp leaf) noexcept nogil:
    return tree.noise * tree.noise * dot(vector(tree, leaf), vector(tree, leaf), tree.dimensions)


cdef inline void set_column(Chain *chain, intp column) noexcept nogil:
    """The leaves' sums stand side by side, in blocks of LANES."""
    cdef Tree *tree = &chain.tree
    cdef intp leaf = chain.leaves[column], i
    cdef float *cells = chain.columns + column // LANES * LANES * tree.dimensions + column % LANES
    for i in range(tree.dimensions):
        cells[i * LANES] = tree.noise * vector(tree, leaf)[i]
    chain.slopes[column] = lone_slope(tree, tree.documents[leaf])
    chain.offsets[column] = lone_offset(tree, tree.documents[leaf], square_sum(tree, leaf))


cdef inline float propose_leaves(Chain *chain, const float *place, intp own, intp leaves) noexcept nogil:
    """Each leaf's weight for a document, given all other documents. Returns their sum."""
    cdef Tree *tree = &chain.tree
    cdef intp size = tree.dimensions, block, column, i, lane, others = tree.documents[chain.leaves[own]] - 1
    cdef float *weights = chain.weights
    cdef const float *cells = chain.columns
    cdef float sums[LANES]
    cdef float square = 0, best = -INFINITY, total = 0, along, least = expf(LEAST_PROPOSAL)
    for i in range(size):
        square += place[i] * place[i]
    for block in range((leaves + LANES - 1) // LANES):
        for lane in range(LANES):
            sums[lane] = 0
        for i in range(size):
            for lane in range(LANES):
                sums[lane] += place[i] * cells[lane]
            cells += LANES
        for lane in range(LANES):
            weights[block * LANES + lane] = sums[lane]
    along = weights[own]
    for column in range(leaves):
        weights[column] = chain.slopes[column] * (weights[column] + square / 2) + chain.offsets[column]
    weights[own] = lone_slope(tree, others) * (along - square / 2) + lone_offset(
        tree, others, square_sum(tree, chain.leaves[own]) - 2 * along + square
    )
    for column in range(leaves):
        best = max(best, weights[column])
    for column in range(leaves):
        weights[column] = expf(weights[column] - best) if weights[column] > best + LEAST_PROPOSAL else least
        total += weights[column]
    return total


cdef inline void move_document(Tree *tree, const float *place, intp source, intp target) noexcept nogil:
    lift(tree, source)
    add_document(tree, source, place, -1)
    settle(tree, source)
    lift(tree, target)
    add_document(tree, target, place, 1)
    settle(tree, target)


cdef vectorised move_documents(Chain *chain) noexcept nogil:
    """Gibbs for each document among the leaves, as if they had no parents, with a Metropolis step for the parents.

    A document that is alone stays: only splits and merges change the number of leaves.
    """
    cdef Tree *tree = &chain.tree
    cdef intp leaves = list_leaves(chain), document, old, new
    cdef int32_t *column_of = <int32_t *> chain.chances
    cdef double left, before
    for old in range(leaves):
        column_of[chain.leaves[old]] = old
        set_column(chain, old)
    for document in range(chain.count):
        if chain.is_fixed[document] or tree.documents[chain.leaf[document]] == 1:
            continue
        old = column_of[chain.leaf[document]]
        left = propose_leaves(chain, place_of(chain, document), old, leaves) * random(chain.rng) - chain.weights[old]
        new = old
        while left >= 0:  # from its own leaf on, where the draw mostly ends
            new = new + 1 if new + 1 < leaves else 0
            left -= chain.weights[new]
        if new == old:
            continue
        before = log_joint(tree)
        move_document(tree, place_of(chain, document), chain.leaves[old], chain.leaves[new])
        if accepts(chain, log_joint(tree) - before + log(chain.weights[old] / chain.weights[new])):
            chain.leaf[document] = chain.leaves[new]
            chain.taken += 1
            set_column(chain, old)
            set_column(chain, new)
        else:
            move_document(tree, place_of(chain, document), chain.leaves[new], chain.leaves[old])


# Splits and merges


cdef inline intp shuffled_members(Chain *chain, intp leaf, intp other) noexcept nogil:
    cdef intp count = 0, document, i
    for document in range(chain.count):
        chain.members[count] = document
        count += chain.leaf[document] == leaf or chain.leaf[document] == other
    for i in range(count - 1):
        swap(chain.members, i, i + below(chain, count - i))
    return count


cdef inline void swap(int32_t *items, intp first, intp second) noexcept nogil:
    items[first], items[second] = items[second], items[first]


cdef inline double allocate(Chain *chain, intp count, intp leaving) noexcept nogil:
    """Sequential allocation (Dahl and Newcomb, 2022): the first member stays, the second leaves, and the rest follow.

    Marks those that leave, and returns the log probability. If they are in the leaf `leaving` already, nothing is drawn.
    """
    cdef Tree *tree = &chain.tree
    cdef intp size = tree.dimensions, at, side, i
    cdef const float *place
    cdef double log_chance = 0, square, odds, stays, leaves
    cdef double sizes[2]
    cdef double squares[2]
    cdef double slopes[2]
    cdef double offsets[2]
    cdef double along[2]
    for i in range(2 * size):
        chain.sums[i] = 0
    sizes[0] = sizes[1] = squares[0] = squares[1] = 0
    for at in range(count):
        place, square, stays, leaves = place_of(chain, chain.members[at]), 0, 0, 0
        for i in range(size):
            square += place[i] * place[i]
            stays += place[i] * chain.sums[i]
            leaves += place[i] * chain.sums[size + i]
        along[0], along[1] = stays, leaves
        if at < 2:
            side = at
        elif chain.is_fixed[chain.members[at]]:
            side = 0
        else:
            odds = slopes[1] * (leaves + square / 2) + offsets[1] - slopes[0] * (stays + square / 2) - offsets[0]
            leaves = 1 / (1 + exp(-min(max(odds, -20), 20)))
            side = random(chain.rng) < leaves if leaving == UNUSED else chain.leaf[chain.members[at]] == leaving
            log_chance += log(leaves if side else 1 - leaves)
        chain.has_left[at] = side
        sizes[side] += 1
        squares[side] += 2 * along[side] + square
        slopes[side], offsets[side] = lone_slope(tree, sizes[side]), lone_offset(tree, sizes[side], squares[side])
        for i in range(size):
            chain.sums[side * size + i] += place[i]
    return log_chance


cdef inline intp weigh_partners(Chain *chain, intp leaf) noexcept nogil:
    """The chance of each other leaf in the tree, by its cosine with this one. Returns their number."""
    cdef Tree *tree = &chain.tree
    cdef intp count = list_leaves(chain), at, size = tree.dimensions
    cdef const double *own = vector(tree, leaf)
    cdef const double *other
    cdef double square = dot(own, own, size)
    for at in range(count):
        other = vector(tree, chain.leaves[at])
        chain.chances[at] = PARTNER_SHARPNESS * dot(own, other, size) / sqrt(square * dot(other, other, size) + 1e-12)
        if chain.leaves[at] == leaf:
            chain.chances[at] = -INFINITY
    normalise(chain.chances, count, 1)
    return count


cdef inline double log_merge_over_split(Chain *chain, intp staying, intp leaving) noexcept nogil:
    """The ratio of the chances to pick this merge, and to pick its split. The leaving leaf is cut off.

    A split picks a leaf and two of its documents. A merge picks a leaf, a partner, and a document of each.
    """
    cdef intp leaves = weigh_partners(chain, leaving), at = 0
    cdef double stay = chain.tree.documents[staying], leave = chain.tree.documents[leaving]
    while chain.leaves[at] != staying:
        at += 1
    return log(chain.chances[at] * leaves * (stay + leave) * (stay + leave - 1) / ((leaves + 1) * stay * leave))


cdef inline bint split(Chain *chain) noexcept nogil:
    """The new leaf may hang anywhere, so the ratio has the sum over its places."""
    cdef Tree *tree = &chain.tree
    cdef intp staying = chain.leaves[below(chain, list_leaves(chain))], leaving, at
    cdef intp count = shuffled_members(chain, staying, staying)
    if count < 2 or chain.is_fixed[chain.members[1]]:
        return False
    cdef double log_ratio = -log_joint(tree) - allocate(chain, count, UNUSED)
    leaving = new_node(tree, LEAF)
    for at in range(count):
        if chain.has_left[at]:
            add_document(tree, leaving, place_of(chain, chain.members[at]), 1)
    add_leaf(tree, staying, leaving, -1)
    log_ratio += log_merge_over_split(chain, staying, leaving) + weigh_places(chain, leaving, 1)
    if not accepts(chain, log_ratio):
        add_leaf(tree, staying, leaving, 1)
        tree.height[leaving] = UNUSED
        return False
    graft(tree, leaving, draw_place(chain))
    for at in range(count):
        if chain.has_left[at]:
            chain.leaf[chain.members[at]] = leaving
    return True


cdef inline bint bring_forward(Chain *chain, intp count, intp leaf, intp position) noexcept nogil:
    """Swap a random member from this leaf into that position. Returns whether any of the leaf's is fixed."""
    cdef intp wanted = below(chain, chain.tree.documents[leaf]), at, found = 0
    cdef bint has_fixed = False
    for at in range(count):
        if chain.leaf[chain.members[at]] == leaf:
            has_fixed |= chain.is_fixed[chain.members[at]]
            found = at if wanted == 0 else found
            wanted -= 1
    swap(chain.members, position, found)
    return has_fixed


cdef inline bint merge(Chain *chain) noexcept nogil:
    cdef Tree *tree = &chain.tree
    cdef intp leaves = list_leaves(chain), leaving = chain.leaves[below(chain, leaves)], at
    if leaves < 2:
        return False
    cdef intp staying = chain.leaves[choose(chain.chances, weigh_partners(chain, leaving), 1, chain.rng)]
    cdef intp count = shuffled_members(chain, staying, leaving)
    bring_forward(chain, count, staying, 0)
    if bring_forward(chain, count, leaving, 1):
        return False
    cdef Place old = prune(tree, leaving)
    cdef double log_ratio = allocate(chain, count, leaving) - log_merge_over_split(chain, staying, leaving)
    log_ratio -= weigh_places(chain, leaving, 1)
    add_leaf(tree, staying, leaving, 1)
    if not can_return(tree, old) or not accepts(chain, log_ratio + log_joint(tree)):
        add_leaf(tree, staying, leaving, -1)
        graft(tree, leaving, old)
        return False
    tree.height[leaving] = UNUSED
    for at in range(count):
        chain.leaf[chain.members[at]] = staying
    return True


cdef vectorised split_or_merge(Chain *chain, intp proposals, intp *counts) noexcept nogil:
    cdef intp _
    for _ in range(proposals):
        if random(chain.rng) < 0.5:
            counts[0] += 1
            counts[1] += split(chain)
        else:
            counts[2] += 1
            counts[3] += merge(chain)


# Parents


cdef vectorised regraft(Chain *chain, intp proposals, double coldness) noexcept nogil:
    """Gibbs for a subtree's place. It is reached from a random leaf, so its chance does not depend on its place."""
    cdef Tree *tree = &chain.tree
    cdef intp leaves = list_leaves(chain), node, _
    cdef Place old, new
    for _ in range(proposals):
        node = chain.leaves[below(chain, leaves)]
        while node != TOP and random(chain.rng) < 0.3:
            node = tree.parent[node]
        if node == TOP:
            continue
        new = old = prune(tree, node)
        if can_return(tree, old):
            weigh_places(chain, node, coldness)
            new = draw_place(chain)
        graft(tree, node, new)
        chain.taken += new.node != old.node or new.height != old.height


cdef inline void set_height(Tree *tree, intp node, intp height) noexcept nogil:
    cdef intp child
    lift(tree, node)
    for child in range(tree.slots):
        if tree.parent[child] == node and tree.height[child] > TOP:
            send(tree, child, -1)
    tree.height[node] = height
    for child in range(tree.slots):
        if tree.parent[child] == node and tree.height[child] > TOP:
            send(tree, child, 1)
    settle(tree, node)


cdef vectorised move_heights(Chain *chain, double coldness) noexcept nogil:
    """Metropolis for each parent's height, one step up or down."""
    cdef Tree *tree = &chain.tree
    cdef intp node, child, old, new
    cdef double before
    for node in range(1, tree.slots):
        old = tree.height[node]
        if old == UNUSED or old == LEAF:
            continue
        new = old + (1 if random(chain.rng) < 0.5 else -1)
        for child in range(tree.slots):
            if tree.parent[child] == node and tree.height[child] == new:
                new = old
        if new == old or new == tree.height[tree.parent[node]] or max(old, new) > tree.highest:
            continue
        before = log_joint(tree)
        set_height(tree, node, new)
        if not accepts(chain, coldness * (log_joint(tree) - before)):
            set_height(tree, node, old)


cdef inline void scale_spread(Tree *tree, double factor) noexcept nogil:
    cdef intp height
    for height in range(LEAF):
        tree.spread[height] *= factor
    send_all(tree)


cdef vectorised move_spread(Chain *chain, double least, double most, double coldness) noexcept nogil:
    """Metropolis, with steps that shrink as more leaves pin the variance down."""
    cdef Tree *tree = &chain.tree
    cdef double before = log_joint(tree), factor = exp((2 * random(chain.rng) - 1) / sqrt(1 + tree.leaves[TOP]))
    if least <= factor * tree.spread[0] <= most:
        scale_spread(tree, factor)
        if not accepts(chain, coldness * (log_joint(tree) - before)):
            scale_spread(tree, 1 / factor)
