"""SampleM: how many tables serve each dish in a Chinese restaurant franchise."""

import numpy as np

from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.stdint cimport int64_t
from numpy.random cimport bitgen_t


def sample_table_counts(customers, mass, rng):
    """Draw m_j = Σ_{i < n_j} Bernoulli(a_j / (a_j + i)) for n = `customers` and a = `mass` (αβ_k).

    This is Antoniak's distribution, p(m | n, a) = s(n, m) a^m Γ(a) / Γ(a + n).
    """
    customers, mass = np.broadcast_arrays(customers, mass)
    if (customers < 0).any() or (mass < 0).any():
        raise ValueError("customers and mass cannot be negative")
    cdef const int64_t[::1] seats = np.ascontiguousarray(customers, np.int64).ravel()
    cdef const double[::1] masses = np.ascontiguousarray(mass, float).ravel()
    result = np.empty(customers.shape, np.int64)
    cdef int64_t[::1] tables = result.reshape(-1)
    cdef bitgen_t *bits = <bitgen_t *> PyCapsule_GetPointer(rng.bit_generator.capsule, "BitGenerator")
    cdef Py_ssize_t dish
    cdef int64_t seated, opened
    with rng.bit_generator.lock, nogil:
        for dish in range(seats.shape[0]):
            opened = seats[dish] > 0
            for seated in range(1, seats[dish]):
                opened += bits.next_double(bits.state) * (masses[dish] + seated) < masses[dish]
            tables[dish] = opened
    return result
