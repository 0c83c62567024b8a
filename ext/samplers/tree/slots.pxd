"""`Slots`, as in tree/slots.py."""

from libc.math cimport exp, expm1, log1p

from arrays cimport bit_generator, bitgen_t, doubles, int64_t, int64s, intp, random
from weights cimport LANES


cdef struct Slots:
    intp count
    double *mass
    int64_t *tag
    int64_t *start
    int64_t *free
    double alpha, gamma
    bint infinite

# The units that a call redraws. It leaves `reached` where it stopped, and `weights` holding the last conditional.
cdef struct Sweep:
    intp reached, last
    double *weights
    bitgen_t *rng


cdef inline Slots view_slots(s):
    return Slots(len(s.mass), doubles(s.mass), int64s(s.tag), int64s(s.start), int64s(s.free), s.alpha, s.gamma, s.infinite)


cdef inline Sweep view_sweep(call):
    return Sweep(call.units.start, call.units.stop, doubles(call.weights), bit_generator(call.rng))


cdef inline (intp, intp) candidates(const Slots *slots, intp tag) noexcept nogil:
    """The slots that a node with this tag may take, padded to whole blocks with slots of no mass."""
    return slots.start[tag], (slots.free[tag] + slots.infinite + LANES - 1) // LANES * LANES


cdef inline bint is_full(const Slots *slots, intp tag) noexcept nogil:
    """Whether a birth would leave the tag no slot for its unused mass."""
    return slots.infinite and slots.free[tag] + 1 >= slots.start[tag + 1]


cdef inline double break_off(Slots *slots, intp slot, bitgen_t *rng) noexcept nogil:
    """Leave a Beta(1, γ) share of the mass in `slot`, and return the rest."""
    cdef double log_kept = log1p(-random(rng)) / slots.gamma, rest = slots.mass[slot] * exp(log_kept)
    slots.mass[slot] *= -expm1(log_kept)
    return rest


cdef inline void occupy(Slots *slots, intp tag, intp slot, bitgen_t *rng) noexcept nogil:
    """If `slot` is the new class, it takes its share of the unused mass, and the rest moves along."""
    if slot == slots.free[tag]:
        slots.mass[slot + 1] = break_off(slots, slot, rng)
        slots.free[tag] += 1
