"""Documents' weights on topics whose words are known."""

import numpy as np

from arrays cimport cnp, floats, int32_t, int32s, int64_t, int64s, intp, zeros
from machine cimport vectorised

cnp.import_array()

cdef enum:
    ROUNDS = 8


def posterior_shapes(counts, emitted, priors):
    """The shapes a + n of each document's Dirichlet, where n_k = Σ_w x_w r_wk and r_wk ∝ (a_k + n_k − r_wk) ψ_kw.

    That is collapsed variational Bayes of order zero (Asuncion et al., 2009). `emitted` is ψ, by word and topic.
    """
    cdef list owner = [counts.indptr.astype(np.int64), counts.indices.astype(np.int32), counts.data.astype(np.float32)]
    cdef const int64_t *start = int64s(owner[0])
    cdef const int32_t *word = int32s(owner[1])
    cdef const float *repeats = floats(owner[2])
    cdef const float *psi = floats(emitted)
    cdef intp documents = counts.shape[0], topics = emitted.shape[1], d
    if counts.shape[1] != emitted.shape[0] or priors.shape != (documents, topics):
        raise ValueError("the topics do not fit the documents")
    shapes, priors = np.empty(priors.shape, np.float32), np.ascontiguousarray(priors, np.float32)
    cdef const float *prior = floats(priors)
    cdef float *shape = floats(shapes)
    cdef float *shares = <float *> zeros(owner, (np.diff(owner[0]).max(initial=0) + 1) * topics, sizeof(float))
    with nogil:
        for d in range(documents):
            fit(
                word + start[d], repeats + start[d], start[d + 1] - start[d], psi, topics, prior + d * topics,
                shape + d * topics, shares,
            )
    return shapes


cdef vectorised fit(
    const int32_t *word, const float *repeats, intp words, const float *emitted, intp topics, const float *prior,
    float *shape, float *shares,
) noexcept nogil:
    """In the first round, each word goes by its own probabilities, so that a second subject can show."""
    cdef float *fresh = shares + words * topics
    cdef const float *psi
    cdef float *own
    cdef float total, count, one, even = 1.0 / topics
    cdef intp round_, i, k
    for k in range(topics):
        shape[k] = prior[k]
    for round_ in range(ROUNDS):
        for i in range(words):
            psi, own = emitted + word[i] * topics, shares + i * topics
            count, one, total = repeats[i], min(repeats[i], 1), 0
            if round_ == 0:
                for k in range(topics):
                    own[k], fresh[k] = 0, (prior[k] + even) * psi[k]
                    total += fresh[k]
            else:
                for k in range(topics):
                    fresh[k] = max(shape[k] - one * own[k], prior[k]) * psi[k]
                    total += fresh[k]
            total = 1 / total
            for k in range(topics):
                shape[k] += count * (total * fresh[k] - own[k])
                own[k] = total * fresh[k]
    for k in range(topics):
        shape[k] = max(shape[k], prior[k])
