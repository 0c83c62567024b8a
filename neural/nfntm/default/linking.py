"""Gives the topics new parents to choose from, and keeps those that attention chose."""

import torch
from torch.nn.functional import normalize

from itree.topics.linking import nested_subjects, vote_correlation
from nfntm.default.network import DefaultNetwork
from nfntm.default.settings import DefaultSettings
from nfntm.default.topics import add_topics, blend, keep_topics
from nfntm.parts.controls import Controls
from nfntm.recipe import EpochEnd

_MOST_DOCUMENTS = 20_000


def propose_parents(settings: DefaultSettings, epoch: EpochEnd[DefaultNetwork], controls: Controls) -> None:
    """Cluster the topics by the documents that they share, and put a new topic above each cluster, tier by tier."""
    network = epoch.network
    mixture, leaves = network.mixture(controls), len(network.decoder.topics)
    sample = epoch.documents.some(_MOST_DOCUMENTS, epoch.rng)
    used = [network.posterior.counts(*each, mixture, settings.refinements) for each in network.read(sample)]
    mass = torch.cat(used).sum(0).double().cpu().numpy()
    topics = mixture.topics.T.double().cpu().contiguous()
    correlation = vote_correlation(network.view.weighted(sample.counts), topics.numpy().T * mass, epoch.rng)
    overlap = 1 - torch.cdist(topics, topics, p=1).numpy() / 2
    correlation *= (overlap >= settings.least_overlap) | (correlation >= settings.sure_correlation)
    if network.embedded:
        centres = normalize(network.embedded.centres, dim=1)
        correlation += settings.embedding_likeness * ((centres @ centres.T).cpu().numpy() - correlation)
    groups = nested_subjects(correlation, mass, settings.least_correlation, settings.resolutions, epoch.rng)
    if not groups:
        return

    def means(rows: torch.Tensor) -> torch.Tensor:
        return torch.stack([rows[members].mean(0) for members, _ in groups])

    add_topics(
        network,
        epoch.optimizer,
        means(network.decoder.topics),
        means(network.embedded.centres) if network.embedded else None,
    )
    attention = network.attention
    for node, (members, level) in enumerate(groups, leaves):  # a group comes before those inside it
        above = int(attention.parents[members[0]])
        attention.parents[node] = node if above < leaves else above
        attention.tier[node] = len(settings.resolutions) - level
        attention.parents[members] = node


def fix_parents(epoch: EpochEnd[DefaultNetwork], controls: Controls) -> None:
    """Give each topic the parent that it attends to most."""
    epoch.network.attention.parents = epoch.network.mixture(controls).adjacency.argmax(1)


def drop_idle_parents(epoch: EpochEnd[DefaultNetwork]) -> int:
    """A parent holds what its children share, so it needs two. An only child takes its place. Returns how many went."""
    network = epoch.network
    parents, tier = network.attention.parents.tolist(), network.attention.tier.tolist()
    for node in sorted(range(len(parents)), key=tier.__getitem__):
        children = [child for child, parent in enumerate(parents) if parent == node != child]
        if tier[node] and len(children) == 1:
            blend(network, children[0], node, 1 - float(network.attention.passed()[children[0]]))
            keep_topics(network, epoch.optimizer, [other for other in range(len(parents)) if other != node])
            return 1 + drop_idle_parents(epoch)
        if tier[node] and not children:
            network.attention.tier[node] = 0
    return 0
