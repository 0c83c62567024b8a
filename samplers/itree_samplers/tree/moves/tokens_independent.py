"""The Gibbs kernel for independent children, and for sequences."""

import numpy as np

from itree_samplers.jit import LOOK_AHEAD, inner, kernel, prefetch, signed
from itree_samplers.tree.counts.pairs import Pairs, count_events, earlier_repeats, multiply_predictive, pair_counts
from itree_samplers.tree.counts.slots import Slots, candidates, is_full, occupy
from itree_samplers.tree.emissions.tokens import Emissions, count_word, new_emissions, turn_to
from itree_samplers.tree.events import BOUNDARY, LEFT, RIGHT, Events
from itree_samplers.tree.state import Counts
from itree_samplers.weights import FACTORS_BETWEEN_RESCALING, LANES, draw, rescale

# Up to this many classes, the count tables stay in the cache by themselves.
_CACHED_SLOTS = 128


@kernel
def sweep_independent(
    events: Events,
    z: np.ndarray,
    slots: Slots,
    pairs: Pairs,
    rho: float,
    first: int,
    last: int,
    weights: np.ndarray,
    rng: np.random.Generator,
) -> tuple[int, Counts]:
    """Redraw the classes of nodes `first:last`, stopping early if the slots run out. Returns the node reached.

    With the node's own counts removed, p(z = k | rest) is proportional to

        (n_kw + ρ) / (n_k + Vρ) · (n_ck + αβ_k) · Π_e (n_(k,s_e),o_e + αβ_o_e) / (n_(k,s_e) + α),

    where c is the context that draws the node, and e runs over the events that it heads, with side s_e and outcome
    o_e. Each factor counts the events before it. `weights` is left holding the last node's conditional.
    """
    emissions = new_emissions(events, z, slots.tag, rho)
    count_events(pairs, events, z, 0, len(events.head), 1)
    leaf = np.zeros(len(weights))
    for slot in range(len(leaf)):
        leaf[slot] = _leaf_factor(events, slots, pairs, emissions, slot)
    reached = _redraw(events, z, slots, pairs, emissions, leaf, first, last, weights, rng)
    return reached, pair_counts(pairs, len(events.head))


@inner
def _redraw(
    events: Events,
    z: np.ndarray,
    slots: Slots,
    pairs: Pairs,
    emissions: Emissions,
    leaf: np.ndarray,
    first: int,
    last: int,
    weights: np.ndarray,
    rng: np.random.Generator,
) -> int:
    for node in range(first, last):
        tag = events.tag[node]
        if is_full(slots, tag):
            return node
        prefetch(z, events.parent[min(node + LOOK_AHEAD, last - 1)])
        turn_to(emissions, events, z, node)
        _count_node(events, z, slots, pairs, emissions, leaf, node, -1)
        low, high = candidates(slots, tag)
        if high - low > _CACHED_SLOTS and node + 1 < last:
            _prefetch_rows(events, z, slots, pairs, node + 1)
        _conditional(events, z, slots, pairs, emissions, leaf, node, low, weights[low:high])
        z[node] = low + draw(weights[low:high], rng.random())
        occupy(slots, tag, z[node], rng)
        _count_node(events, z, slots, pairs, emissions, leaf, node, 1)
    return last


@inner
def _prefetch_rows(events: Events, z: np.ndarray, slots: Slots, pairs: Pairs, node: int) -> None:
    """Start each row that the node will read, which the processor then follows, and the counts that it will change."""
    low, slot = slots.start[events.tag[node]], z[node]
    side, parent = events.own_side[node], z[events.parent[node]]
    prefetch(pairs.by_head[side, parent], slot)
    prefetch(pairs.by_outcome[side, slot], parent)
    for k in range(low, low + _CACHED_SLOTS, LANES):
        prefetch(pairs.by_head[side, parent], k)
    for event in range(events.headed[node], events.headed[node + 1]):
        side, outcome = events.side[event], z[events.outcome[event]]
        prefetch(pairs.by_head[side, slot], outcome)
        prefetch(pairs.by_outcome[side, outcome], slot)
        for k in range(low, low + (_CACHED_SLOTS if outcome else 0), LANES):
            prefetch(pairs.by_outcome[side, outcome], k)


@inner
def _leaf_factor(events: Events, slots: Slots, pairs: Pairs, emissions: Emissions, slot: int) -> float:
    """What all nodes of this class share: the emission's denominator and, in a tree, the two stops."""
    size = emissions.size[slot]
    if events.sequence:
        return 1 / (size + emissions.smoothing[slot])
    stop = size + slots.mass[BOUNDARY]
    left, right = pairs.total[LEFT, slot] + slots.alpha, pairs.total[RIGHT, slot] + slots.alpha
    return stop * stop / ((size + emissions.smoothing[slot]) * left * right)


@inner
def _count_node(
    events: Events,
    z: np.ndarray,
    slots: Slots,
    pairs: Pairs,
    emissions: Emissions,
    leaf: np.ndarray,
    node: int,
    change: int,
) -> None:
    slot, side, parent = z[node], events.own_side[node], z[events.parent[node]]
    # The total of the node's own context stays: whichever class is drawn, that event is counted first.
    pairs.by_head[side, parent, slot] += change
    pairs.by_outcome[side, slot, parent] += change
    count_events(pairs, events, z, events.headed[node], events.headed[node + 1], change)
    count_word(emissions, slot, change)
    leaf[slot] = _leaf_factor(events, slots, pairs, emissions, slot)


@inner
def _conditional(
    events: Events,
    z: np.ndarray,
    slots: Slots,
    pairs: Pairs,
    emissions: Emissions,
    leaf: np.ndarray,
    node: int,
    low: int,
    weights: np.ndarray,
) -> None:
    own_side, parent = events.own_side[node], z[events.parent[node]]
    of_word, shared, drawn, mass = (
        emissions.of_word[low:],
        leaf[low:],
        pairs.by_head[own_side, parent, low:],
        slots.mass[low:],
    )
    for k in range(len(weights)):
        weights[k] = (of_word[k] + emissions.rho) * shared[k] * (drawn[k] + mass[k])

    stops = 0 if events.sequence else 1  # already in the leaf factor
    if events.headed[node + 1] - events.headed[node] == 2 * stops:
        return
    # Should the node take its parent's class, its own event is a customer in the context of its children.
    pairs.by_outcome[own_side, parent, parent] += 1
    for side in range(1 + stops):
        start = signed(events.list_start[(1 + stops) * node + side])
        end = signed(events.list_start[(1 + stops) * node + side + 1]) - stops
        for event in range(start, end):
            outcome = z[events.outcome[event]]
            above = slots.mass[outcome] + earlier_repeats(events, z, start, event)
            below = slots.alpha + stops + (event - start)
            multiply_predictive(weights, pairs.by_outcome[side, outcome, low:], pairs.total[side, low:], above, below)
            if (event - start + 1) % (FACTORS_BETWEEN_RESCALING // 2) == 0:
                rescale(weights)
    pairs.by_outcome[own_side, parent, parent] -= 1
