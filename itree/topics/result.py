"""`TopicResult`: a finished topic run of any engine; and `derive`, which makes all that it does not store."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy import sparse

from itree.data.corpus import Corpus
from itree.data.corpus_embedding import CorpusEmbedding
from itree.data.writing import write_frame, write_json
from itree.progress import tracked
from itree.store import files
from itree.store.checkpoints import Checkpoint, restoring, write_checkpoint
from itree.topics.documents import findings
from itree.topics.documents.blocks import write_weights
from itree.topics.documents.findings import Findings
from itree.topics.documents.given import Given
from itree.topics.documents.stored import StoredDocuments
from itree.topics.documents.weights import (
    WeightBlock,
    all_weights,
    count_documents,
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
    weights: Iterable[WeightBlock]  # in the blocks of the documents; they can be read again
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
        return self.forest.draw(count_documents(self.forest, self.weights).tolist())

    def save(self, folder: Path) -> None:
        self.given.write(folder)
        more = {} if self.adjacency is None else {"adjacency": self.adjacency}
        more |= {} if self.doubt is None else {"doubt": np.array(self.doubt)}
        more |= self.coding._asdict() if self.coding else {}
        write_forest(folder, self.forest, self.sources.arrays() | more)
        write_weights(folder, self.weights)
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
        if self.given.metadata:
            self.given.metadata.write_table(folder / files.DOC_METADATA, (block.ids for block in self.weights))
        if self.prevalence:
            self.prevalence.save(folder)


def derive(result: TopicResult, earlier: TopicResult | None = None) -> TopicResult:
    """With its findings, sizes and scores made anew. Training, resuming, editing, updating and reporting all end here.

    A run that lacks its documents' counts keeps what still holds of the `earlier` one's, and the rest is unknown.
    """
    forest, given = result.forest, result.given
    metrics = {name: each for name, each in result.run.metrics.items() if name not in _SCORED_SPLITS}
    empty = np.concatenate([block.empty for block in result.weights])
    metrics |= {"documents": len(empty), "empty_documents": int(empty.sum())}
    metrics |= {"words": len(forest.vocabulary), "topics": len(forest)}
    npmi: Iterable[float | None]
    if (sample := findings.scored_sample(given.documents)) is not None:
        npmi = findings.coherences(forest, sample)
        fits = findings.fit_percentiles(forest, given.documents, result.weights)
        metrics["train"] = forest_scores(forest, Corpus([""] * sample.shape[0], counts=sample))
    else:
        assert earlier
        if result.weights is earlier.weights and forest.parents == earlier.forest.parents:
            return result
        npmi, fits = _kept_findings(forest, earlier)
        fits = fits or findings.fit_percentiles(forest, given.documents, result.weights)
    if given.test is not None:
        metrics["test"] = forest_scores(forest, given.test)
    typical = findings.typical_documents(forest, given.documents, result.weights, quoted=not given.no_texts)
    topics = [{"npmi": score, "documents": own} for score, own in zip(npmi, typical, strict=True)]
    openings = [] if given.no_texts else findings.openings(given.documents, forest.vocabulary)
    return replace(result, run=replace(result.run, metrics=metrics), findings=Findings(topics, openings, fits))


def _kept_findings(forest: TopicForest, earlier: TopicResult) -> tuple[list[float | None], list[float]]:
    """A topic's coherence holds while its top words do, and the fits while no topic is merged or dropped."""
    known = {tuple(earlier.forest.top_words(row, 15)): each["npmi"] for row, each in enumerate(earlier.findings.topics)}
    npmi = [known.get(tuple(forest.top_words(row, 15))) for row in range(len(forest))]
    return npmi, earlier.findings.fits if set(earlier.forest.ids) <= set(forest.ids) else []
