"""The conditional of where a subtree hangs, over every parent and every point on an edge."""

from libc.math cimport INFINITY, exp, log

from arrays cimport bitgen_t, intp, random
from diffusion cimport LEAF, TOP, UNUSED, Place, Tree, dot, edge_variance, log_branch, log_leaf, vector

cdef struct Vector:  # the posterior of a point's vector, and what else a graft there depends on
    double along, square, variance  # its mean's products with the subtree's h and with itself
    double log_path  # the change in the terms from the top down to it

cdef struct Grafts:
    intp count
    Place *places
    double *gains  # in the log joint
    Vector *vectors  # of each parent
    double *means


cdef inline void offer(const Tree *tree, Grafts *grafts, intp node, double square, Place place, Vector at) noexcept nogil:
    """The gain is (m/2) [(u‖h‖² + 2h·μ − p‖μ‖²) / (1 + up) − log(1 + up)], for the edge's and μ's variance u."""
    cdef double u = at.variance + edge_variance(tree, place.height, tree.height[node]), p = tree.p[node]
    cdef double fit = (u * square + 2 * at.along - p * at.square) / (1 + u * p) - log(1 + u * p)
    grafts.places[grafts.count] = place
    grafts.gains[grafts.count] = tree.m / 2 * fit + at.log_path + log_branch(tree, node, place.height)
    grafts.count += 1


cdef inline Vector descend(
    const Tree *tree, intp other, intp height, intp leaves, double along, double square, double across, Vector above
) noexcept nogil:
    """To the point at this height on the edge into `other`, whose h has the products `along`, `square` and `across`."""
    cdef intp upper = tree.height[tree.parent[other]]
    cdef double kept = 1 / (1 + edge_variance(tree, height, tree.height[other]) * tree.p[other])
    cdef double v = edge_variance(tree, upper, height), inherited = 1 / (1 + v * kept * tree.p[other])
    cdef double own = v * inherited * kept
    cdef double together = tree.log_together[tree.leaves[other] + leaves] - tree.log_together[tree.leaves[other]]
    return Vector(
        own * along + inherited * above.along,
        own * own * square + 2 * own * inherited * across + inherited * inherited * above.square,
        v * inherited + inherited * inherited * above.variance,
        above.log_path + (height - upper) * together,
    )


cdef inline bint is_attached(const Tree *tree, intp node) noexcept nogil:
    while node > TOP:
        node = tree.parent[node]
    return node == TOP


cdef inline void weigh_grafts(const Tree *tree, Grafts *grafts, intp node) noexcept nogil:
    """For a subtree that is cut off. A new parent is no higher than `tree.highest`."""
    cdef intp size = tree.dimensions, leaves = tree.leaves[node], other, level, height, upper, i
    cdef intp deepest = 0
    cdef const double *h = vector(tree, node)
    cdef const double *mean
    cdef double square = dot(h, h, size), along, other_square, across, v, inherited
    cdef double log_path = tree.log_top[tree.leaves[TOP] + leaves] - tree.log_top[tree.leaves[TOP]] + log_leaf(tree, node)
    cdef Vector above, at
    v = tree.top_variance / (1 + tree.top_variance * tree.p[TOP])
    for i in range(size):
        grafts.means[i] = v * vector(tree, TOP)[i]
    grafts.vectors[TOP] = Vector(dot(grafts.means, h, size), dot(grafts.means, grafts.means, size), v, log_path)
    grafts.count = 0
    if tree.children[TOP] < tree.widest:
        offer(tree, grafts, node, square, Place(TOP, 0), grafts.vectors[TOP])
    for other in range(tree.slots):
        if tree.height[other] < LEAF:
            deepest = max(deepest, tree.height[other])
    for level in range(1, deepest + 2):  # parents by height, and then the leaves
        level = LEAF if level > deepest else level
        for other in range(tree.slots):
            if tree.height[other] != level or not is_attached(tree, other):
                continue
            upper, above = tree.height[tree.parent[other]], grafts.vectors[tree.parent[other]]
            mean = grafts.means + tree.parent[other] * size
            along, across = dot(vector(tree, other), h, size), dot(vector(tree, other), mean, size)
            other_square = dot(vector(tree, other), vector(tree, other), size)
            for height in range(upper + 1, min(level, tree.height[node], tree.highest + 1)):
                at = descend(tree, other, height, leaves, along, other_square, across, above)
                offer(tree, grafts, node, square, Place(other, height), at)
            if level == LEAF:
                continue
            grafts.vectors[other] = descend(tree, other, level, leaves, along, other_square, across, above)
            v = edge_variance(tree, upper, level)
            inherited = 1 / (1 + v * tree.p[other])
            for i in range(size):
                grafts.means[other * size + i] = inherited * (v * vector(tree, other)[i] + mean[i])
            if level < tree.height[node] and tree.children[other] < tree.widest:
                offer(tree, grafts, node, square, Place(other, level), grafts.vectors[other])


cdef inline double normalise(double *weights, intp count, double coldness) noexcept nogil:
    """From logarithms to probabilities, in place. Returns the logarithm of their sum."""
    cdef double best = -INFINITY, total = 0
    cdef intp i
    for i in range(count):
        best = max(best, weights[i])
    for i in range(count):
        weights[i] = exp(coldness * (weights[i] - best)) if weights[i] > best - 40 else 0
        total += weights[i]
    for i in range(count):
        weights[i] /= total
    return best + log(total)


cdef inline intp choose(const double *weights, intp count, double total, bitgen_t *rng) noexcept nogil:
    cdef double left = total * random(rng)
    cdef intp i, last = 0
    for i in range(count):
        if weights[i] > 0:
            last, left = i, left - weights[i]
            if left < 0:
                break
    return last
