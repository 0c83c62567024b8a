"""A tree of Gaussian vectors with all vectors summed out, and its log joint, which every change keeps current.

A node holds what its documents say of its vector μ: the factor exp(h·μ − p‖μ‖²/2). Through an edge of variance v it
sends its parent h / (1 + vp) and p / (1 + vp), and leaves behind the term (m/2) [v‖h‖² / (1 + vp) − log(1 + vp)].
"""

from libc.math cimport lgamma, log

from arrays cimport int32_t, intp

cdef enum:
    TOP = 0  # the node above the roots
    LEAF = 64  # the height of a leaf. The top's is 0, and a parent's is less than its children's
    UNUSED = -1  # the height of a free slot, and the parent of a subtree that is cut off

cdef struct Tree:
    intp slots, dimensions
    int32_t *parent
    int32_t *height
    int32_t *documents
    int32_t *leaves  # in its subtree
    int32_t *children
    int32_t *child_sum  # of the children's numbers, which names an only child
    double *p
    double *h
    double log_below  # the terms of all nodes but the top
    # The prior
    double m, noise
    double top_variance
    double log_leaf  # what any leaf adds
    double *spread  # by height: the variance that is still to come
    double *log_together  # by number: that so many leaves take one branch
    double *log_top  # by number: the top's term for so many leaves
    intp widest, highest

cdef struct Place:
    intp node, height  # under that node if this is its height, and else beside it, under a new parent of this height


cdef inline double dot(const double *first, const double *second, intp size) noexcept nogil:
    cdef double total = 0
    cdef intp i
    for i in range(size):
        total += first[i] * second[i]
    return total


cdef inline double *vector(const Tree *tree, intp node) noexcept nogil:
    return tree.h + node * tree.dimensions


cdef inline double edge_variance(const Tree *tree, intp upper_height, intp lower_height) noexcept nogil:
    return tree.spread[upper_height] - tree.spread[lower_height]


cdef inline double log_branch(const Tree *tree, intp node, intp upper_height) noexcept nogil:
    """That its leaves stay together all the way down from that height."""
    return (tree.height[node] - upper_height) * tree.log_together[tree.leaves[node]]


cdef inline double log_leaf(const Tree *tree, intp node) noexcept nogil:
    return tree.log_leaf + lgamma(tree.documents[node]) if tree.height[node] == LEAF else 0


cdef inline double log_edge(const Tree *tree, intp node, double v) noexcept nogil:
    cdef double square = dot(vector(tree, node), vector(tree, node), tree.dimensions)
    return tree.m / 2 * (v * square / (1 + v * tree.p[node]) - log(1 + v * tree.p[node]))


cdef inline double log_joint(const Tree *tree) noexcept nogil:
    return tree.log_below + log_edge(tree, TOP, tree.top_variance) + tree.log_top[tree.leaves[TOP]]


cdef inline void send(Tree *tree, intp node, int sign) noexcept nogil:
    """Add a node's message to its parent, and its term to the log joint; or with the sign −1, take them back."""
    cdef intp parent = tree.parent[node], i
    cdef double v = edge_variance(tree, tree.height[parent], tree.height[node]), kept = 1 / (1 + v * tree.p[node])
    cdef double *own = vector(tree, node)
    cdef double *above = vector(tree, parent)
    for i in range(tree.dimensions):
        above[i] += sign * kept * own[i]
    tree.p[parent] += sign * kept * tree.p[node]
    tree.log_below += sign * (log_edge(tree, node, v) + log_branch(tree, node, tree.height[parent]) + log_leaf(tree, node))
    tree.leaves[parent] += sign * tree.leaves[node]
    tree.children[parent] += sign
    tree.child_sum[parent] += sign * node


cdef inline void send_all(Tree *tree) noexcept nogil:
    """Make every message anew, from the leaves up."""
    cdef intp node, height, i
    tree.log_below = 0
    for node in range(tree.slots):
        tree.leaves[node], tree.children[node], tree.child_sum[node] = tree.height[node] == LEAF, 0, 0
        if UNUSED < tree.height[node] < LEAF:
            tree.p[node] = 0
            for i in range(tree.dimensions):
                vector(tree, node)[i] = 0
    for height in range(LEAF, 0, -1):
        for node in range(tree.slots):
            if tree.height[node] == height and tree.parent[node] != UNUSED:
                send(tree, node, 1)


cdef inline void lift(Tree *tree, intp node) noexcept nogil:
    """Take back the messages on the path down to a node. It may then be changed, until it is settled."""
    cdef intp path[LEAF + 1]
    cdef intp length = 0
    while node != TOP:
        path[length], length, node = node, length + 1, tree.parent[node]
    while length:
        length -= 1
        send(tree, path[length], -1)


cdef inline void settle(Tree *tree, intp node) noexcept nogil:
    while node != TOP:
        send(tree, node, 1)
        node = tree.parent[node]


cdef inline void add_document(Tree *tree, intp leaf, const float *place, int sign) noexcept nogil:
    """To a leaf that is lifted or cut off."""
    cdef double *own = vector(tree, leaf)
    cdef double weight = sign / tree.noise
    cdef intp i
    for i in range(tree.dimensions):
        own[i] += weight * place[i]
    tree.p[leaf] += weight
    tree.documents[leaf] += sign


cdef inline void add_leaf(Tree *tree, intp leaf, intp other, int sign) noexcept nogil:
    """Add all of another leaf's documents to a leaf in the tree."""
    cdef double *own = vector(tree, leaf)
    cdef double *added = vector(tree, other)
    cdef intp i
    lift(tree, leaf)
    for i in range(tree.dimensions):
        own[i] += sign * added[i]
    tree.p[leaf] += sign * tree.p[other]
    tree.documents[leaf] += sign * tree.documents[other]
    settle(tree, leaf)


cdef inline intp new_node(Tree *tree, intp height) noexcept nogil:
    """Empty, and cut off. The caller has made sure of a free slot."""
    cdef intp node = 1, i
    while tree.height[node] != UNUSED:
        node += 1
    tree.height[node], tree.parent[node], tree.leaves[node] = height, UNUSED, height == LEAF
    tree.documents[node] = tree.children[node] = tree.child_sum[node] = 0
    tree.p[node] = 0
    for i in range(tree.dimensions):
        vector(tree, node)[i] = 0
    return node


cdef inline Place prune(Tree *tree, intp node) noexcept nogil:
    """Cut a subtree off, and return where it was. A parent that is left with one child gives way to it."""
    cdef intp parent = tree.parent[node], sibling
    cdef Place place = Place(parent, tree.height[parent])
    lift(tree, node)
    tree.parent[node] = UNUSED
    if parent != TOP and tree.children[parent] == 1:
        place.node = sibling = tree.child_sum[parent]
        send(tree, sibling, -1)
        tree.parent[sibling], tree.height[parent] = tree.parent[parent], UNUSED
    settle(tree, place.node)
    return place


cdef inline void graft(Tree *tree, intp node, Place place) noexcept nogil:
    """The inverse of `prune`."""
    cdef intp parent = place.node
    lift(tree, place.node)
    if place.height != tree.height[place.node]:
        parent = new_node(tree, place.height)
        tree.parent[parent], tree.parent[place.node] = tree.parent[place.node], parent
        send(tree, place.node, 1)
    tree.parent[node] = parent
    settle(tree, node)
