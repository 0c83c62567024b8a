"""SampleM: how many tables serve each dish in a Chinese restaurant franchise."""

import numpy as np

from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.stdint cimport int64_t
from numpy.random cimport bitgen_t


def sample_table_counts(const int64_t[::1] customers, const double[::1] mass, rng):
    """Draw m_j = Σ_{i < n_j} Bernoulli(a_j / (a_j + i)) for n = `customers` and a = `mass` (αβ_k).

    This is Antoniak's distribution, p(m | n, a) = s(n, m) a^m Γ(a) / Γ(a + n).
    """
    if customers.shape[0] != mass.shape[0]:
        raise ValueError("customers and mass differ in length")
    result = np.empty(customers.shape[0], np.int64)
    cdef int64_t[::1] tables = result
    cdef bitgen_t *bits = <bitgen_t *> PyCapsule_GetPointer(rng.bit_generator.capsule, "BitGenerator")
    cdef Py_ssize_t dish
    cdef int64_t seated, opened
    with rng.bit_generator.lock, nogil:
        for dish in range(customers.shape[0]):
            opened = customers[dish] > 0
            for seated in range(1, customers[dish]):
                opened += bits.next_double(bits.state) * (mass[dish] + seated) < mass[dish]
            tables[dish] = opened
    return result
