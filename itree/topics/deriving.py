"""Makes all that follows from what a topic run stores."""

from collections.abc import Collection, Iterable
from copy import copy
from dataclasses import replace

import numpy as np

from itree.data.corpus import Corpus
from itree.topics.documents import findings
from itree.topics.documents.findings import Findings
from itree.topics.documents.labels import labelled_summaries
from itree.topics.documents.weights import (
    DECIMALS,
    NO_ANSWER,
)
from itree.topics.forest.scores import forest_scores
from itree.topics.forest.topic_forest import TopicForest
from itree.topics.result import TopicResult

_SCORED_SPLITS = ("train", "test")


def derive(result: TopicResult, earlier: TopicResult | None = None, changed: Collection[int] = ()) -> TopicResult:
    """With its shares, labels, findings and scores made anew. Training, editing, updating and reporting all end here.

    A topic keeps the `earlier` result's label, unless its id is among the `changed`. A run that lacks its documents'
    counts keeps what still holds of the earlier findings, and the rest is unknown.
    """
    has_weights = earlier and (
        result.model_weights is earlier.model_weights and result.decided.decisions == earlier.decided.decisions
    )
    result = _with_mark(_with_shares(result, keeps_them=bool(has_weights)), earlier)
    forest, given, weights = result.forest, result.given, result.passage_weights
    metrics = {name: each for name, each in result.run.metrics.items() if name not in _SCORED_SPLITS}
    npmi: Iterable[float | None]
    if result.stored.are_kept:
        sample = findings.scored_sample(forest, given.passages, weights, result.stored.learned_rows())
        forest.summaries = labelled_summaries(forest, sample)
        npmi, fits = (
            findings.coherences(forest, sample.counts),
            findings.fit_percentiles(forest, given.passages, weights),
        )
        metrics["train"] = forest_scores(forest, Corpus([""] * len(sample.topics), counts=sample.counts))
    else:
        assert earlier
        if has_weights and forest.parents == earlier.forest.parents:
            return result
        npmi, fits = _kept_findings(forest, earlier)
        fits = fits or findings.fit_percentiles(forest, given.passages, weights)
    if earlier:
        known = {
            key: own
            for key, own in zip(earlier.forest.ids, earlier.forest.summaries, strict=True)
            if key not in changed
        }
        forest.summaries = [known.get(key, own) for key, own in zip(forest.ids, forest.summaries, strict=True)]
    if given.test is not None:
        metrics["test"] = forest_scores(forest, given.test)
    typical = findings.typical_documents(forest, given.passages, weights, quoted=not given.no_texts)
    topics = [{"npmi": score, "documents": own} for score, own in zip(npmi, typical, strict=True)]
    openings = [] if given.no_texts else findings.openings(given.documents, forest.vocabulary)
    return replace(result, run=replace(result.run, metrics=metrics), findings=Findings(topics, openings, fits))


def _with_shares(result: TopicResult, keeps_them: bool) -> TopicResult:
    """A topic's share is its mean weight in the documents that are not empty. The result has a forest of its own."""
    forest, total, reasons = copy(result.forest), np.zeros(len(result.forest)), []
    for block in result.weights:
        total += block.weights[~block.empty].round(DECIMALS).sum(0)
        reasons.append(block.reasons)
    if total.any() and not keeps_them:
        forest.weights = total / total.sum()
    counts = np.bincount(np.concatenate(reasons), minlength=NO_ANSWER + 1)
    sizes = {
        "documents": int(counts.sum()),
        "empty_documents": int(counts[1:].sum()),
        "non_answers": int(counts[NO_ANSWER]),
        "passages": sum(len(block.ids) for block in result.passage_weights),
        "words": len(forest.vocabulary),
        "topics": len(forest),
    }
    return replace(result, forest=forest, run=replace(result.run, metrics=result.run.metrics | sizes))


def _with_mark(result: TopicResult, earlier: TopicResult | None) -> TopicResult:
    """A workbook still applies after new names or codes, though the shares have changed."""
    manifest = {name: value for name, value in result.run.manifest.items() if name != "mark"}
    result = replace(result, run=replace(result.run, manifest=manifest))
    has_shape = earlier and (earlier.forest.ids, earlier.forest.parents) == (result.forest.ids, result.forest.parents)
    if earlier and has_shape and earlier.mark != result.mark:
        manifest["mark"] = earlier.mark
    return result


def _kept_findings(forest: TopicForest, earlier: TopicResult) -> tuple[list[float | None], list[float]]:
    """A topic's coherence holds while its top words do, and the fits while no topic is merged or dropped."""
    known = {tuple(earlier.forest.top_words(row, 15)): each["npmi"] for row, each in enumerate(earlier.findings.topics)}
    npmi = [known.get(tuple(forest.top_words(row, 15))) for row in range(len(forest))]
    return npmi, earlier.findings.fits if set(earlier.forest.ids) <= set(forest.ids) else []
