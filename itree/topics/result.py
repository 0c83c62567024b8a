"""`TopicResult`: a finished topic run of any engine; and `derive`, which makes all that it does not store."""

from collections.abc import Collection, Iterable
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from scipy import sparse

from itree.data.corpus import Corpus
from itree.data.corpus_embedding import CorpusEmbedding
from itree.data.spool import Mapped
from itree.data.writing import write_frame, write_json
from itree.progress import tracked
from itree.store import files
from itree.store.checkpoints import Checkpoint, restoring, write_checkpoint
from itree.topics.documents import findings
from itree.topics.documents.blocks import write_weights
from itree.topics.documents.findings import Findings
from itree.topics.documents.given import Given
from itree.topics.documents.labels import labelled_summaries
from itree.topics.documents.stored import StoredDocuments
from itree.topics.documents.weights import (
    DECIMALS,
    NO_ANSWER,
    WeightBlock,
    all_weights,
    count_documents,
    passage_columns,
    path_columns,
    table_writer,
    weight_columns,
)
from itree.topics.engine import Inference, TopicEngine
from itree.topics.forest.scores import forest_scores
from itree.topics.forest.topic_forest import TopicForest, write_forest
from itree.topics.inference.weighing import Sources, Weigher
from itree.topics.model.fitted import ForestInference
from itree.topics.model.novelty import Novelty
from itree.topics.statistics.coding import Coding, accuracy, corrected_shares
from itree.topics.statistics.prevalence import Prevalence, find_prevalence
from itree.training.run import Run

_SCORED_SPLITS = ("train", "test")


@dataclass(frozen=True, eq=False)
class TopicResult:
    """It never changes. An edit or an update makes another."""

    run: Run
    given: Given
    # What was learned, with any edits and updates applied
    forest: TopicForest
    sources: Sources
    passage_weights: Iterable[WeightBlock]  # in the blocks of the documents; they can be read again
    adjacency: np.ndarray | None = None
    parts: list[Checkpoint] = field(default_factory=list)  # of the models that updates and splits added
    embedding: CorpusEmbedding | str | None = None  # learned, or the name of its source
    novelty: Novelty | None = None  # an earlier format has none unless it kept its documents
    coding: Coding | None = None
    doubt: float | None = None  # a weight w has the posterior variance doubt × w(1 − w); earlier formats lack it
    findings: Findings = field(default_factory=lambda: Findings([], [], []))  # which `derive` makes

    @property
    def engine(self) -> TopicEngine:
        return self.run.engine

    @property
    def stored(self) -> StoredDocuments:
        return StoredDocuments(self.given, self.embedding)

    @property
    def weights(self) -> Iterable[WeightBlock]:
        """Of whole documents."""
        return Mapped(partial(WeightBlock.by_document, usual=self.forest.weights), self.passage_weights)

    @cached_property
    def all_weights(self) -> WeightBlock:
        """They stay on disk until they are asked for."""
        return all_weights(self.weights)

    @cached_property
    def weigh(self) -> Weigher:
        with restoring(self.run.folder):
            first = self.engine.inference(self.run.shown) if 0 in self.sources.node_parts else None
            weigh = Weigher(self.forest, self.sources, [first, *map(self._part_inference, self.parts)])
            # Arrays that do not fit each other show at once, and not in the middle of the user's documents.
            weigh(sparse.csr_array(np.ones((1, len(self.forest.vocabulary)), np.float32)))
        return weigh

    def _part_inference(self, part: Checkpoint) -> Inference:
        """A converted run's part has centres, whichever engine it is of."""
        if "centres.slopes" in part.arrays:
            return ForestInference.by_centres(part.arrays)
        return self.engine.refitting().inference(part)

    @cached_property
    def prevalence(self) -> Prevalence | None:
        metadata = self.given.metadata
        if not (metadata and (metadata.date or metadata.groups)):
            return None
        return find_prevalence(self.forest, self.weights, metadata, self.doubt or 0)

    def draw(self) -> str:
        return self.forest.draw(count_documents(self.forest, self.passage_weights).tolist())

    def save(self, folder: Path) -> None:
        self.given.write(folder)
        more = {} if self.adjacency is None else {"adjacency": self.adjacency}
        more |= {} if self.doubt is None else {"doubt": np.array(self.doubt)}
        more |= self.coding._asdict() if self.coding else {}
        write_forest(folder, self.forest, self.sources.arrays() | more)
        write_weights(folder, self.passage_weights)
        for part_folder, part in zip(files.part_folders(folder, len(self.parts)), self.parts, strict=True):
            write_checkpoint(part_folder, part)
        if isinstance(self.embedding, CorpusEmbedding):
            files.write_arrays(folder / files.CORPUS_EMBEDDING, self.embedding._asdict())
        if self.novelty:
            files.write_arrays(folder / files.NOVELTY, self.novelty._asdict())

        if self.coding:
            write_frame(folder / files.ACCURACY, accuracy(self.forest, self.weights, self.coding))
            write_frame(folder / files.CORRECTED_SHARES, corrected_shares(self.forest, self.weights, self.coding))
        write_json(folder / files.EVIDENCE, self.findings._asdict())
        with table_writer(folder / files.DOC_TOPICS) as weights, table_writer(folder / files.DOC_PATHS) as paths:
            for block in tracked(self.weights, "writing"):
                weights(weight_columns(self.forest, block))
                paths(path_columns(self.forest, block))
        if any(block.cuts for block in self.passage_weights):
            with table_writer(folder / files.PASSAGES) as passages:
                for documents, block in zip(self.given.documents, self.passage_weights, strict=True):
                    passages(
                        passage_columns(self.forest, block, list(map(len, documents.texts or [""] * len(block.ids))))
                    )
        if self.given.metadata:
            self.given.metadata.write_table(folder / files.DOC_METADATA, (block.ids for block in self.weights))
        if self.prevalence:
            self.prevalence.save(folder)


def derive(result: TopicResult, earlier: TopicResult | None = None, changed: Collection[int] = ()) -> TopicResult:
    """With its shares, labels, findings and scores made anew. Training, editing, updating and reporting all end here.

    A topic keeps the `earlier` result's label, unless its id is among the `changed`. A run that lacks its documents'
    counts keeps what still holds of the earlier findings, and the rest is unknown.
    """
    result = _with_shares(result)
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
        if weights is earlier.passage_weights and forest.parents == earlier.forest.parents:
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


def _with_shares(result: TopicResult) -> TopicResult:
    """A topic's share is its mean weight in the documents that are not empty. The result has a forest of its own."""
    forest, total, reasons = copy(result.forest), np.zeros(len(result.forest)), []
    for block in result.weights:
        total += block.weights[~block.empty].round(DECIMALS).sum(0)
        reasons.append(block.reasons)
    forest.weights, counts = (
        total / total.sum() if total.any() else forest.weights,
        np.bincount(np.concatenate(reasons), minlength=NO_ANSWER + 1),
    )
    sizes = {
        "documents": int(counts.sum()),
        "empty_documents": int(counts[1:].sum()),
        "non_answers": int(counts[NO_ANSWER]),
        "passages": sum(len(block.ids) for block in result.passage_weights),
        "words": len(forest.vocabulary),
        "topics": len(forest),
    }
    return replace(result, forest=forest, run=replace(result.run, metrics=result.run.metrics | sizes))


def _kept_findings(forest: TopicForest, earlier: TopicResult) -> tuple[list[float | None], list[float]]:
    """A topic's coherence holds while its top words do, and the fits while no topic is merged or dropped."""
    known = {tuple(earlier.forest.top_words(row, 15)): each["npmi"] for row, each in enumerate(earlier.findings.topics)}
    npmi = [known.get(tuple(forest.top_words(row, 15))) for row in range(len(forest))]
    return npmi, earlier.findings.fits if set(earlier.forest.ids) <= set(forest.ids) else []
