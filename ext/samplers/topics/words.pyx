"""Gibbs for the nodes of documents' tokens, given each document's leaf and the nodes' word distributions."""

from arrays cimport cnp, floats, int32_t, int32s, int64_t, int64s, intp, uint16_t, uint16s, uint64_t, zeros
from machine cimport vectorised
from streams cimport open_stream, uniform

cnp.import_array()

cdef struct Topics:
    intp nodes
    const float *phi  # by word and node
    const float *own  # a ω_kj, by leaf and node
    double other_share, most_other  # b = min(other_share · length, most_other)
    const float *other  # Σ_k β_k ω_kj, by node
    const float *unused  # Σ_j other_j φ_jw, by word

cdef struct Document:
    double b
    intp used  # the nodes on its path, and those with tokens
    int32_t *node
    double *weight  # by node: n_dj + own_j


def redraw_tokens(tokens, main_leaves, token_nodes, intp low, intp high, topics, uint64_t seed, counts):
    """p(node j) ∝ (n_dj + own_zj + b other_j) φ_jw, for the documents from `low` to `high`.

    `token_nodes` changes in place, and `counts` gains each token at its word and node.
    """
    cdef list owner = []
    cdef intp nodes = topics.phi.shape[1], first = tokens.first_document, d
    cdef Topics model = Topics(
        nodes, floats(topics.phi), floats(topics.own), topics.other_share, topics.most_other, floats(topics.other),
        floats(topics.unused),
    )
    cdef Document document = Document(
        0, 0, <int32_t *> zeros(owner, nodes, sizeof(int32_t)), <double *> zeros(owner, nodes, sizeof(double))
    )
    cdef const int32_t *word = int32s(tokens.word)
    cdef const int64_t *start = int64s(tokens.start)
    cdef const uint16_t *main = uint16s(main_leaves)
    cdef uint16_t *node = uint16s(token_nodes)
    cdef int32_t *tally = int32s(counts)
    with nogil:
        for d in range(low, high):
            redraw_document(
                &model, &document, word + start[d], node + start[d], start[d + 1] - start[d], main[d],
                open_stream(seed, first + d), tally,
            )


cdef inline void add(Document *document, intp node, double amount) noexcept nogil:
    if document.weight[node] == 0:
        document.node[document.used] = node
        document.used += 1
    document.weight[node] += amount


cdef inline void take_one(Document *document, intp node) noexcept nogil:
    cdef intp at = 0
    document.weight[node] -= 1
    if document.weight[node] <= 0:
        while document.node[at] != node:
            at += 1
        document.used -= 1
        document.node[at], document.weight[node] = document.node[document.used], 0


cdef inline intp draw_node(const Topics *model, const Document *document, intp word, uint64_t *stream) noexcept nogil:
    """Few nodes have a weight, and the sum of the rest is known."""
    cdef const float *phi = model.phi + word * model.nodes
    cdef double left = document.b * model.unused[word]
    cdef intp at
    for at in range(document.used):
        left += document.weight[document.node[at]] * phi[document.node[at]]
    left *= uniform(stream)
    for at in range(document.used):
        left -= document.weight[document.node[at]] * phi[document.node[at]]
        if left < 0:
            return document.node[at]
    for at in range(model.nodes):
        left -= document.b * model.other[at] * phi[at]
        if left < 0:
            return at
    return document.node[0]


cdef vectorised redraw_document(
    const Topics *model, Document *document, const int32_t *word, uint16_t *node, intp length, intp main,
    uint64_t stream, int32_t *counts,
) noexcept nogil:
    cdef const float *own = model.own + main * model.nodes
    cdef intp i
    document.b = min(model.other_share * length, model.most_other)
    for i in range(model.nodes):
        if own[i] > 0:
            add(document, i, own[i])
    for i in range(length):
        add(document, node[i], 1)
    for i in range(length):
        take_one(document, node[i])
        node[i] = draw_node(model, document, word[i], &stream)
        add(document, node[i], 1)
        counts[word[i] * model.nodes + node[i]] += 1
    for i in range(document.used):
        document.weight[document.node[i]] = 0
    document.used = 0
