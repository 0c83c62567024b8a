"""From a topic run's chains to the one forest that it shows."""

from dataclasses import replace
from typing import Any

import numpy as np

from itree.metrics.partitions import central_partition
from itree.store.checkpoints import Checkpoint
from itree.topics import support
from itree.topics.codebook import Category, named
from itree.topics.doc_topics import main_topics
from itree.topics.engine import NO_NODE, TopicResult, TrainingCounts
from itree.topics.start.sample import Sample
from itree.topics.start.settings import StartSettings
from itree.training.fit import Execution, Run, fit


def one_more_chain(run: Run, data: TrainingCounts) -> Checkpoint:
    """With the run's settings and seed, in memory."""
    manifest = run.manifest | {"settings": run.manifest["settings"] | {"chains": 1}}
    with run.engine.one_thread():  # as for the chains that it starts from
        return fit(run.engine, data, manifest, Execution()).shown


def combined(run: Run, data: TrainingCounts, codebook: list[Category]) -> tuple[Run, TopicResult, float | None]:
    """The run with the checkpoint that it shows, that one's result, and how far the chains agree.

    The chains' main topics make one partition, from which one more chain starts. An engine that cannot start from a
    partition shows the chain that agrees best with the others.
    """
    engine: Any = run.engine

    def result_of(checkpoint: Checkpoint) -> TopicResult:
        found = engine.result(data, checkpoint)
        return named(found, codebook, data.seeds) if data.seeds else found

    if len(run.checkpoints) == 1:
        return run, result_of(run.shown), None
    sample = Sample.of(engine.settings if engine.takes_leaves else StartSettings(), data)

    def placed(checkpoint: Checkpoint) -> tuple[TopicResult, support.Placing]:
        result = result_of(checkpoint)
        weights, has_node = np.zeros((sample.counts.shape[0], len(result.nodes))), result.nodes != NO_NODE
        weights[:, has_node] = engine.inference(checkpoint)(sample.counts, result.nodes[has_node], sample.embeddings)
        return result, support.Placing(result.forest, main_topics(result.forest, weights)[0])

    chains = [placed(each)[1] for each in run.checkpoints]
    agreements = support.agreements(chains)
    if engine.takes_leaves:
        leaves = central_partition(np.array([chains[each].topics for each in np.argsort(agreements)]))
        shown = one_more_chain(run, data._replace(leaves=leaves))
    else:
        shown = run.checkpoints[agreements.argmax()]
    result, placing = placed(shown)
    result.forest.support, result.forest.edge_support = support.support(placing, chains)
    return replace(run, shown=shown), result, float(agreements.mean())
