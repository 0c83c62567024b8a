"""From a topic run's chains to the one forest that it shows."""

from dataclasses import replace

import numpy as np

from itree.data.codebook import Category
from itree.store.checkpoints import Checkpoint
from itree.topics.documents.codebook import named
from itree.topics.documents.weights import main_topics
from itree.topics.engine import NO_NODE, Found, Pooled, TopicEngine, TrainingCounts
from itree.topics.forest.support import Placing, agreements, support
from itree.topics.model.sample import Sample, sample_rows
from itree.training.run import Run


def combined(
    engine: TopicEngine, run: Run, data: TrainingCounts, codebook: list[Category]
) -> tuple[Run, Found, float | None]:
    """The run with the checkpoint that it shows, that one's result, and how far the chains agree.

    An engine that does not pool its chains' draws shows the chain that agrees best with the others.
    """

    def result_of(checkpoint: Checkpoint) -> Found:
        found = engine.result(data, checkpoint)
        return named(found, codebook, data.seeds) if data.seeds else found

    def placing(checkpoint: Checkpoint, result: Found) -> Placing:
        sample = Sample.of(data, data.placed.rows if data.placed else sample_rows(data.counts))
        weights, has_node = np.zeros((sample.counts.shape[0], len(result.nodes))), result.nodes != NO_NODE
        weights[:, has_node] = engine.inference(checkpoint)(sample.counts, result.nodes[has_node], sample.embeddings)
        return Placing.of(result.forest, main_topics(result.forest, weights)[0])

    pooled = engine.pooled(data, run.checkpoints, run.manifest["seed"])
    if pooled is None and len(run.checkpoints) == 1:
        return run, result_of(run.shown), None
    if pooled is None:
        chains = [placing(each, result_of(each)) for each in run.checkpoints]
        best = int(agreements([each.topics for each in chains]).argmax())
        pooled = Pooled(run.checkpoints[best], chains[:best] + chains[best + 1 :], [each.topics for each in chains])
    shown, result = pooled.checkpoint, result_of(pooled.checkpoint)
    forest = result.forest
    forest.support, forest.edge_support = support(placing(shown, result), pooled.draws)
    is_given = np.array(list(map(bool, forest.names)))
    forest.support[is_given] = forest.edge_support[is_given] = 1
    if len(run.checkpoints) > 1:
        return replace(run, shown=shown), result, float(agreements(pooled.chains).mean())
    whole = Checkpoint(run.shown.arrays | shown.arrays, shown.trace)  # a single chain has one file
    return replace(run, checkpoints=[whole], shown=whole), result, None
