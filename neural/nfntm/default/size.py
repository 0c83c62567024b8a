"""Births, merges and deletions of topics. The held-out bound, less a cost for each topic, judges them."""

import math
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import normalize
from torch.special import entr

from nfntm.default.held_out import HeldOutBound
from nfntm.default.network import DefaultNetwork
from nfntm.default.settings import DefaultSettings
from nfntm.default.topics import add_topics, blend, cluster_directions, keep_topics
from nfntm.parts.controls import Controls
from nfntm.parts.mixture import shares
from nfntm.parts.observed import Observed
from nfntm.recipe import EpochEnd

# A topic that holds this share of a merged pair has hardly moved, and may take in another in the same round.
_UNMOVED_SHARE = 0.9
_MOST_DELETIONS = 12  # tried in a round, among the smallest topics
_BIRTH_DOCUMENTS = 4000
_ALPHA_STEPS = (0.5, 0.7, 0.85, 1.0, 1.2, 1.4, 2.0)


def topic_cost(settings: DefaultSettings, network: DefaultNetwork, counts: Any) -> float:
    """Nats for the whole corpus. As in BIC, it grows with a topic's dimensions and the log of the corpus's length.

    The subjects of short texts are narrow, so the dimensions that are charged are capped by the documents' length.
    A small corpus could pay for few topics, so the cost of each word is capped too.
    """
    words = float(counts.sum())
    dimensions = min(*network.decoder.words.shape, 1.5 * words / counts.shape[0])
    cost = min(settings.topic_cost * dimensions * math.log(words + 1), settings.most_cost_a_word * words)
    if network.embedded:
        cost *= 1 + settings.embedding_cost * network.embedded.centres.shape[1] / dimensions
    return cost / settings.concentration


def remove_topics(
    settings: DefaultSettings, epoch: EpochEnd[DefaultNetwork], judges: Observed, controls: Controls
) -> tuple[int, int]:
    """Take the moves that gain, best first and with no topic in two. Returns the numbers of merges and deletions."""
    network, mixture = epoch.network, epoch.network.mixture(controls)
    parents, topics = network.attention.parents.tolist(), len(network.decoder.topics)
    if topics == 1:
        return 0, 0
    bound, counts = HeldOutBound(network, mixture, judges), epoch.documents.counts
    network.posterior.alpha *= max(_ALPHA_STEPS, key=bound.value)
    sizes, cost = bound.mass.tolist(), topic_cost(settings, network, counts) * judges.counts.sum() / counts.sum()
    leaves = [k for k in range(topics) if all(parent != k or child == k for child, parent in enumerate(parents))]
    twins = likeness(mixture.topics, bound.mass) > settings.twins

    moves: list[tuple[float, int, int | None, float]] = []  # the gain, the topic that goes, its heir, the heir's share
    for pair in _sibling_pairs(bound, parents, leaves):
        lighter, heavier = sorted(pair, key=sizes.__getitem__)
        share = sizes[heavier] / (sizes[heavier] + sizes[lighter])
        gain = bound.merge_gain(heavier, lighter, share) + cost
        moves.append((max(gain, 0) if twins[pair] else gain, lighter, heavier, share))
    moves += [(bound.merge_gain(parents[k], k, 1.0) + cost, k, parents[k], 1.0) for k in leaves if parents[k] != k]
    smallest = sorted(leaves, key=sizes.__getitem__)[: _MOST_DELETIONS * (topics > 2)]
    moves += [(bound.deletion_gain(k) + cost, k, None, 1.0) for k in smallest]

    moved, removed, needed, merges = set[int | None](), set[int](), set[int](), 0
    for gain, topic, heir, share in sorted(moves, key=lambda move: -move[0]):
        if gain < 0 or len(removed) >= settings.most_removed * topics:
            break
        if topic in moved or heir in moved:
            continue
        if heir is None:  # each of two twins can be spared, but not both
            if topic in needed or (rival := bound.rival(topic)) in removed:
                continue
            needed.add(rival)
        else:
            needed.add(heir)
            blend(network, heir, topic, share)
            merges += 1
        removed.add(topic)
        moved.update([topic] if share >= _UNMOVED_SHARE else [topic, heir])
    keep_topics(network, epoch.optimizer, [topic for topic in range(topics) if topic not in removed])
    return merges, len(removed) - merges


def likeness(topics: Tensor, mass: Tensor) -> Tensor:
    """The cosines of √φ_i − √φ̄, for the mean topic φ̄. Without it, any two broad topics look alike by their tails."""
    departures = normalize(topics.sqrt() - (topics @ (mass / mass.sum())).sqrt()[:, None], dim=0)
    return departures.T @ departures


def _sibling_pairs(bound: HeldOutBound, parents: list[int], leaves: list[int]) -> list[tuple[int, int]]:
    """Pairs each leaf with the sibling that shares most of its documents, and with the one that looks cheapest.

    The estimate is (m_i + m_j) H(m_i : m_j) (1 − B_words)(1 − B_documents), with Bhattacharyya coefficients B.
    """
    pi, topics, mass = (
        shares(bound.counts + bound.prior)[:, leaves],
        shares(bound.emitted[:, leaves].T).T,
        bound.mass[leaves],
    )
    by_document = (pi / pi.sum(0)).sqrt()
    shared_documents, shared_words = by_document.T @ by_document, topics.sqrt().T @ topics.sqrt()
    total = mass[:, None] + mass
    uncertainty = entr(mass / total) + entr(mass[:, None] / total)
    estimate = total * uncertainty * (1 - shared_words) * (1 - shared_documents)
    family = torch.tensor([-1 if parents[k] == k else parents[k] for k in leaves], device=mass.device)
    apart = (family != family[:, None]).fill_diagonal_(True)
    partners = [cost.masked_fill(apart, torch.inf).argmin(1).tolist() for cost in (estimate, -shared_documents)]
    pairs = {(min(pair), max(pair)) for partner in partners for pair in enumerate(partner) if not apart[pair]}
    return sorted((leaves[i], leaves[j]) for i, j in pairs)


def propose_topics(
    settings: DefaultSettings, epoch: EpochEnd[DefaultNetwork], documents: Observed, controls: Controls
) -> int:
    """Add topics for clusters of the words that are explained worst. Returns how many; `remove_topics` judges them."""
    network, topics = epoch.network, len(epoch.network.decoder.topics)
    sample = documents.some(_BIRTH_DOCUMENTS, epoch.rng)
    born = min(math.ceil(settings.birth_share * topics), settings.max_topics - topics, len(sample))
    if born <= 0:
        return 0
    batch, mixture = network.whole(sample), network.mixture(controls)
    explained = batch.sample_product(network.posterior.centre(network.encode(batch), batch, mixture), mixture.emitted)
    common = mixture.emitted.mean(1)[batch.words]
    residuals = batch.counts * common / (common + explained)
    directions, centres = cluster_directions(network, batch, residuals, born, epoch.rng)
    add_topics(network, epoch.optimizer, network.decoder.topics.norm(dim=1).median() * directions, centres)
    return born
