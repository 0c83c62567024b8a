"""Learns from a person's decisions: the other documents are placed anew."""

import logging
from dataclasses import replace

import numpy as np
from sklearn.preprocessing import normalize

from itree.data.corpus import sample_of
from itree.data.spool import Spool
from itree.settings import chosen
from itree.store.checkpoints import Checkpoint
from itree.topics.applying import embedder_of
from itree.topics.documents.blocks import with_rows
from itree.topics.documents.codebook import seeds_of
from itree.topics.documents.weights import WeightBlock
from itree.topics.inference.weighing import moves
from itree.topics.model.correction import Correction, Examples, fitted_groups
from itree.topics.model.places import PlaceMap
from itree.topics.model.settings import ModelSettings
from itree.topics.result import TopicResult

_MUCH_CHANGED = 0.2  # of a topic's documents, that came or went
_log = logging.getLogger(__name__)


def learned(result: TopicResult) -> tuple[TopicResult, int, set[int]]:
    """With the number of passages that moved, and the ids of the topics that this changed much."""
    if not result.stored.are_kept:
        _log.warning("The run does not keep its documents' words, so your codes stand, but no other document moves.")
        return result, 0, set()
    if not (observed := _observed(result)):
        return result, 0, set()
    correction, is_open = _correction(result, observed)
    return _applied(result, correction, np.flatnonzero(is_open))


def _passage_counts(result: TopicResult) -> np.ndarray:
    return np.concatenate(
        [np.bincount(each.cuts.owners) if each.cuts else np.ones(len(each.ids), int) for each in result.model_weights]
    )


def _observed(result: TopicResult) -> dict[int, int]:
    """The topic of each passage that is a whole document with one code. The random sample teaches nothing."""
    sampled = set(result.coding.coded_documents.tolist()) if result.coding else set()
    passages = (sizes := _passage_counts(result)).cumsum() - 1
    single = {row: topics[0] for row, topics in result.decisions.items() if len(topics) == 1 and row not in sampled}
    return {int(passages[row]): topic for row, topic in sorted(single.items()) if sizes[row] == 1}


def _correction(result: TopicResult, observed: dict[int, int]) -> tuple[Correction, np.ndarray]:
    """And the topics that documents may move to."""
    forest, stored = result.forest, result.stored
    settings = ModelSettings(**chosen(ModelSettings, result.run.manifest["settings"]))
    topics = stored.main_topics(forest, result.model_weights)
    placed = np.flatnonzero(topics >= 0)
    wanted = [*placed[sample_of(len(placed), settings.most_documents)], *observed]
    rows, sample, _ = stored.sample(np.isin(range(len(topics)), wanted), len(wanted))
    place_map = PlaceMap.fit(*sample, by_words=settings.places_by_words)
    directions, is_observed = place_map.directions(*sample), np.isin(rows, list(observed))

    examples, given = directions[is_observed], list(observed.values())
    lineage = forest.lineage()
    can_hold = (lineage.sum(0) == 1) | (forest.weights > 0)
    is_open = lineage[:, given].any(1) & can_hold
    levels_given = lineage * np.isin(range(len(forest)), given) * forest.levels()
    families = np.where(levels_given.any(1), levels_given.argmax(1), range(len(forest)))
    if codebook := list(result.given.codebook):
        seeds = seeds_of(codebook, forest.vocabulary, embedder_of(result) if stored.can_embed else None)
        names = [codebook[category].name for category in seeds.example_categories]
        if kept := [at for at, name in enumerate(names) if name in forest.names]:
            examples = np.vstack([examples, place_map.directions(seeds.example_counts, seeds.example_embeddings)[kept]])
            given += [forest.names.index(names[at]) for at in kept]
    # If every document is coded, they stand for their present topics too.
    is_free = (topics[rows] >= 0) & (~is_observed | is_observed.all())
    known = Examples(examples, lineage[:, given].T & can_hold, families, is_open)
    return Correction(place_map, *fitted_groups(directions[is_free], topics[rows[is_free]], known)), is_open


def _applied(result: TopicResult, correction: Correction, topics: np.ndarray) -> tuple[TopicResult, int, set[int]]:
    forest, weights, moved = result.forest, Spool[WeightBlock](), 0
    sizes = _passage_counts(result)
    is_decided = np.isin(range(len(sizes)), list(result.decisions)).repeat(sizes)
    flows, words = np.zeros((len(forest), len(forest))), np.zeros(forest.topic_word.shape)
    for (block, span), old in zip(with_rows(result.given.passages), result.model_weights, strict=True):
        embeddings = result.stored.embeddings(block, span.start, np.arange(len(block.ids)))
        gained = np.zeros(old.weights.shape)
        gained[:, topics] = (
            moves(old.weights, correction(block.counts, topics, embeddings), topics) * ~old.empty[:, None]
        )
        weights.append(new := old._replace(weights=old.weights * (1 - gained.sum(1, keepdims=True)) + gained))
        before, after = old.weights.argmax(1), new.weights.argmax(1)
        np.add.at(flows, (before[~old.empty], after[~old.empty]), 1)
        moved += int(((before != after) & ~is_decided[span]).sum())
        words += gained.T @ block.counts

    # A topic's words become those of the documents that stayed, and of those that came, less their common words.
    stayed, came = flows.diagonal(), flows.sum(0) - flows.diagonal()
    topical = forest.weights @ forest.with_inherited_words() + 1e-12
    words *= topical / (topical + (0 if forest.background is None else forest.background))
    topic_word = (stayed[:, None] + 1e-6) * forest.topic_word + came[:, None] * normalize(words, "l1")
    forest = forest.with_words(normalize(topic_word, "l1"))

    lineage = forest.lineage().astype(float)
    inside, had, has = ((flows @ lineage) * lineage).sum(0), flows.sum(1) @ lineage, flows.sum(0) @ lineage
    changed = {forest.ids[topic] for topic in np.flatnonzero(had + has - 2 * inside > _MUCH_CHANGED * had)}
    takes = np.ones(len(result.sources.nodes), bool)
    sources = result.sources.with_part(topics, topics, len(forest.vocabulary), takes, corrects=True)
    parts = [*result.parts, Checkpoint(correction.arrays())]
    return replace(result, forest=forest, sources=sources, model_weights=weights, parts=parts), moved, changed
