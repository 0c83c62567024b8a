"""Converts a run whose model is retired, as it is opened.

Its forest and its documents' weights stay as they are. Today's model then weighs new documents, with the run's own
documents observed at their topics.
"""

from dataclasses import replace

import numpy as np

from itree.labels import renumbered
from itree.store.checkpoints import Checkpoint
from itree.topics.documents.stored import simulated
from itree.topics.engine import NO_CATEGORY, NO_NODE
from itree.topics.forest.topic_forest import TopicForest
from itree.topics.inference.weighing import Sources
from itree.topics.model.fitted import Centres, Topics, named_arrays, word_paths
from itree.topics.model.novelty import Novelty
from itree.topics.model.places import PlaceMap
from itree.topics.model.sample import Sample
from itree.topics.model.settings import ModelSettings
from itree.topics.result import TopicResult

_SIMULATED_LENGTH = 30


def brought_up_to_date(result: TopicResult) -> TopicResult:
    forest, stored = result.forest, result.stored
    sample, main = simulated(forest, _SIMULATED_LENGTH)
    if stored.are_kept:
        topics = stored.main_topics(forest, result.model_weights)
        rows, sample, unknown = stored.sample(topics >= 0, ModelSettings.most_documents)
        main = topics[rows]
        result = replace(result, novelty=Novelty.of(sample, unknown, main))
    if len(result.sources.nodes):
        return result
    sources, part = _converted(forest, sample, main)
    return replace(result, sources=sources, parts=[part])


def _converted(forest: TopicForest, sample: Sample, main: np.ndarray) -> tuple[Sources, Checkpoint]:
    """The one part that takes the place of all the run's own. `main` has each of the sample's topics."""
    settings, holders = ModelSettings(), np.unique(main)
    rows = np.r_[holders, np.setdiff1d(np.arange(len(forest)), holders)]
    node: dict[int | None, int] = {None: 0} | {row: at for at, row in enumerate(rows.tolist(), 1)}
    parent = np.array([0, *(node[forest.parents[row]] for row in rows)])
    common = forest.weights @ forest.topic_word if forest.background is None else forest.background
    phi = np.vstack([common, forest.topic_word[rows]]).T.clip(1e-12, 1).astype(np.float32)
    topics = Topics.without_words(parent, forest.weights[holders] + 1e-9, np.full(len(holders), NO_CATEGORY), settings)
    topics = topics._replace(phi=phi, paths=word_paths(parent, len(holders), forest.inherited, settings.background))

    place_map = PlaceMap.fit(*sample)
    centres = Centres.of(place_map(*sample), renumbered(main), settings, settings.usual_precision)
    arrays = named_arrays("topics", topics) | named_arrays("map", place_map) | named_arrays("centres", centres)
    words, none = len(forest.vocabulary), np.zeros(0, bool)
    sources = Sources.of(np.array([NO_NODE]), words).with_part(1 + np.arange(len(holders)), holders, words, none)
    return sources, Checkpoint(arrays)
