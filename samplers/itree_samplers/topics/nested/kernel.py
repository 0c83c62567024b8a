"""The nested HDP's Gibbs step: each token draws the node at which its walk down the forest stops.

The word distributions φ are given, so documents are independent. A token weighs only the nodes that its document
visits, and under each of them one sum over all the rest, which is tabulated for every word.
"""

from typing import Any, NamedTuple

import numpy as np

from itree_samplers.jit import allocating, inner, kernel, lean
from itree_samplers.streams import Strips, gamma, open_stream, strip_gamma, uniform
from itree_samplers.topics.nested.nodes import UNASSIGNED
from itree_samplers.topics.tokens import Tokens

THROUGH, STOPPED, PASSED = range(3)
SHORT = 128  # visits of fewer walks are tallied in a table, and the others listed
_FEW = 4
_LEAST_GAMMA = 1e-30  # keeps single precision clear of denormal numbers

# Siblings are next to each other, from `first` to before `last`; both are 0 at a leaf.
NODE_TERMS = np.dtype(
    [
        *((name, np.uint32) for name in ("parent", "first", "last", "slot")),
        ("mass", float),  # αβ
        ("stopping", float),  # κs
        ("going", float),  # κ(1 − s)
        ("scale", float),  # 1 / Σ_w g_wk, or 0 for a node whose tokens stay where they are
    ]
)
# A node that the document visits. Slot 0 stands above node 0.
_SLOT = np.dtype(
    [
        *((name, np.uint32) for name in ("node", "up", "first", "padding")),
        *((name, float) for name in ("stopped", "passed", "stay", "onward", "leave", "running")),
    ]
)


class Topics(NamedTuple):
    """All that is fixed in a pass."""

    nodes: np.ndarray  # of NODE_TERMS
    gammas: np.ndarray  # (words, nodes) g, for which φ_kw = g_wk · scale_k
    below: np.ndarray  # (words, nodes) Σ αβ_c p(w | a new walk reaches c), over c and its later siblings
    alpha: float
    kappa: float
    depth: int


class Tally(NamedTuple):
    """What a pass counts. A row of visits is a kind of count, times the number of nodes, plus a node."""

    words: np.ndarray  # (words, nodes)
    short: np.ndarray  # (rows, SHORT) the documents that have each count
    long: np.ndarray  # (visits, 2) a row and a count


@kernel
def draw_gammas(
    gammas: np.ndarray, counts: np.ndarray, number: np.ndarray, low: int, high: int, prior: Strips, seed: int
) -> np.ndarray:
    """g_wk ~ Gamma(η + n_wk) for these words, where `number` has the k of each column of `counts`. Returns Σ_w."""
    totals, seen = np.zeros(gammas.shape[1]), np.zeros(len(number) + 1, np.uint32)
    for word in range(low, high):
        _draw_row(open_stream(seed, word), gammas[word], counts[word], number, prior, seen)
        for k in range(len(totals)):
            totals[k] += gammas[word, k]
    return totals


@lean
def _draw_row(
    stream: Any, row: np.ndarray, counts: np.ndarray, number: np.ndarray, prior: Strips, seen: np.ndarray
) -> None:
    """Gamma(η + n) is Gamma(η) + Gamma(n), and a small Gamma(n) is a sum of exponentials."""
    for k in range(len(row)):
        stream, value = strip_gamma(stream, prior)
        row[k] = max(value, _LEAST_GAMMA)
    found = np.uint32(0)
    for column in range(len(counts)):
        seen[found] = column
        found += np.uint32(counts[column] > 0)
    for column in seen[:found]:
        if counts[column] > _FEW:
            stream, value = gamma(stream, float(counts[column]))
        else:
            product = 1.0
            for factor in range(_FEW):
                stream, value = uniform(stream)
                product *= value if factor < counts[column] else 1.0
            value = -np.log(product)
        row[number[column]] += value


@kernel
def sum_below(topics: Topics, low: int, high: int) -> None:
    """p(w | a new walk reaches c) = s_c φ_cw + (1 − s_c) Σ_children β p(w | it reaches the child)."""
    nodes, count = topics.nodes, len(topics.nodes)
    own, onward, follows = np.zeros((3, count), np.float32)
    for k in range(1, count):
        own[k] = nodes[k].mass * nodes[k].stopping * nodes[k].scale / topics.kappa
        onward[k] = nodes[k].mass * nodes[k].going / (topics.kappa * topics.alpha)
        follows[k] = k + 1 < nodes[nodes[k].parent].last
    for word in range(low, high):
        gammas, below, running = topics.gammas[word], topics.below[word], np.float32(0)
        below[0] = 0
        for k in range(count - 1, 0, -1):
            at = np.uint32(k)
            running = running * follows[at] + (own[at] * gammas[at] + onward[at] * below[nodes[at].first])
            below[at] = running


@inner
def _refresh(slot: Any, node: Any, alpha: float, kappa: float) -> None:
    """With n = stopped + passed, a walk enters with weight n + αβ, and stops with (stopped + κs) / (n + κ)."""
    through, leaving = slot.stopped + slot.passed, slot.passed + alpha
    share = (through + node.mass) / ((through + kappa) * leaving)
    slot.stay = share * leaving * (slot.stopped + node.stopping) * node.scale
    slot.onward = share * (slot.passed + node.going)


@inner
def _add_walk(at: int, amount: float, slots: np.ndarray, nodes: np.ndarray, topics: Topics) -> None:
    """It always takes `depth` steps, as a loop whose length varied would be mispredicted. Spare ones hit slot 0."""
    slot, alpha, kappa = slots[at], topics.alpha, topics.kappa
    slot.stopped += amount
    _refresh(slot, nodes[slot.node], alpha, kappa)
    for _ in range(topics.depth):
        slot = slots[slot.up]
        slot.passed += amount
        _refresh(slot, nodes[slot.node], alpha, kappa)


@lean
def _open_slots(k: Any, slots: np.ndarray, used: int, nodes: np.ndarray, alpha: float, kappa: float) -> int:
    """Give node k a slot, after any ancestors that lack one. Returns the number in use."""
    while not nodes[k].slot:
        top = np.uint32(k)
        while top and not nodes[nodes[top].parent].slot:
            top = nodes[top].parent
        slot = slots[used]
        slot.node, slot.up, slot.first = top, nodes[nodes[top].parent].slot, nodes[top].first
        slot.stopped = slot.passed = 0.0
        _refresh(slot, nodes[top], alpha, kappa)
        nodes[top].slot, used = used, used + 1
    return used


@inner
def _draw_node(
    stream: Any, gammas: np.ndarray, below: np.ndarray, slots: np.ndarray, used: int, nodes: np.ndarray, kappa: float
) -> tuple[Any, int]:
    """p(z = k) ∝ φ_kw stop_dk Π over the edges p → c above k of go_dp (n_dc + αβ_c) / (n_dp + α).

    A slot's sum over its children counts those that have slots again, so a draw that lands on one is repeated.
    """
    total = 0.0
    for at in range(np.uint32(1), np.uint32(used)):
        slot = slots[at]
        arriving = slots[slot.up].leave
        slot.leave = arriving * slot.onward
        total += arriving * (slot.stay * gammas[slot.node] + slot.onward * below[slot.first])
        slot.running = total
    while True:
        stream, left = uniform(stream)
        left, chosen = left * total, np.uint32(1)
        for at in range(np.uint32(1), np.uint32(used - 1)):
            chosen += np.uint32(slots[at].running <= left)
        slot = slots[chosen]
        if slot.running - left > slot.leave * below[slot.first]:
            return stream, slot.node
        stream, k = _descend(stream, slot.node, gammas, below, nodes, kappa)
        if k:
            return stream, k


@lean
def _descend(
    stream: Any, k: Any, gammas: np.ndarray, below: np.ndarray, nodes: np.ndarray, kappa: float
) -> tuple[Any, Any]:
    """Where a new walk stops under node k, given its word. 0 if it enters a node that has a slot."""
    while below[nodes[k].first] > 0:
        stream, left = uniform(stream)
        k, end = np.uint32(nodes[k].first), np.uint32(nodes[k].last)
        left *= below[k]
        while end - k > 1:
            middle = np.uint32((k + end) // 2)
            k, end = (middle, end) if below[middle] > left else (k, middle)
        if nodes[k].slot:
            break
        left -= below[k + 1] if k + 1 < nodes[nodes[k].parent].last else 0.0
        if left * kappa < nodes[k].mass * nodes[k].stopping * nodes[k].scale * gammas[k]:
            return stream, k
    return stream, np.uint32(0)


@allocating
def _no_slots(count: int) -> np.ndarray:
    slots = np.zeros(count + 1, _SLOT)
    slots[0].leave = 1.0
    return slots


@kernel
def redraw_documents(
    tokens: Tokens, z: np.ndarray, number: np.ndarray, low: int, high: int, topics: Topics, seed: int, tally: Tally
) -> int:
    """Redraw these documents' tokens in place, whose nodes now have a new `number`. Returns the long visits listed."""
    return _redraw(tokens, z, number, low, high, topics, seed, tally, topics.nodes.copy(), _no_slots(len(topics.nodes)))


@lean
def _redraw(
    tokens: Tokens,
    z: np.ndarray,
    number: np.ndarray,
    low: int,
    high: int,
    topics: Topics,
    seed: int,
    tally: Tally,
    nodes: np.ndarray,
    slots: np.ndarray,
) -> int:
    alpha, kappa, listed = topics.alpha, topics.kappa, 0
    for d in range(low, high):
        stream, used = open_stream(seed, tokens.first_document + d), _open_slots(0, slots, 1, nodes, alpha, kappa)
        start, stop = np.uint64(tokens.start[d]), np.uint64(tokens.start[d + 1])
        for i in range(start, stop):
            if z[i] != UNASSIGNED:
                k = z[i] = number[z[i]]
                if not nodes[k].slot:
                    used = _open_slots(k, slots, used, nodes, alpha, kappa)
                slots[nodes[k].slot].stopped += 1
        for at in range(used - 1, 0, -1):
            _refresh(slots[at], nodes[slots[at].node], alpha, kappa)
            slots[slots[at].up].passed += slots[at].stopped + slots[at].passed
        for i in range(start, stop):
            word, k = np.uint32(tokens.word[i]), np.uint32(z[i])
            if k == UNASSIGNED or nodes[k].scale:
                if k != UNASSIGNED:
                    _add_walk(nodes[k].slot, -1.0, slots, nodes, topics)
                stream, drawn = _draw_node(stream, topics.gammas[word], topics.below[word], slots, used, nodes, kappa)
                k = z[i] = np.uint32(drawn)
                if not nodes[k].slot:
                    used = _open_slots(k, slots, used, nodes, alpha, kappa)
                _add_walk(nodes[k].slot, 1.0, slots, nodes, topics)
        for i in range(start, stop):
            tally.words[np.uint32(tokens.word[i]), z[i]] += 1
        for at in range(1, used):
            slot = slots[at]
            for kind, walks in enumerate((slot.stopped + slot.passed, slot.stopped, slot.passed)):
                if walks < SHORT:
                    tally.short[kind * len(nodes) + slot.node, int(walks)] += 1
                else:
                    tally.long[listed, 0], tally.long[listed, 1] = kind * len(nodes) + slot.node, walks
                    listed += 1
            nodes[slot.node].slot = 0
    return listed
