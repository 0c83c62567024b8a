"""The model that an update or a split adds to a run."""

from typing import Any

from itree.topics.engine import Refitted, TopicEngine, TrainingCounts
from itree.training.fit import Execution, fit
from itree.training.run import Run


def refit(run: Run, data: TrainingCounts, **changes: Any) -> Refitted:
    """The default model of other documents, by this run's kind of engine and with its seed. Nothing is written."""
    engine: TopicEngine = run.engine.refitting(**changes)
    data, seed = engine.prepared(data), run.manifest["seed"]
    shown = fit(engine, data, {"seed": seed, "settings": {"chains": 1}}, Execution()).shown
    pooled = engine.pooled(data, [shown], seed)
    checkpoint = shown if pooled is None else pooled.checkpoint
    return Refitted(engine.result(data, checkpoint), checkpoint, engine.inference(checkpoint))
