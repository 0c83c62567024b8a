"""`TopicResult`: a finished topic run of any engine, and the files that it writes."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pandas
from scipy import sparse

from itree.data.corpus_embedding import CorpusEmbedding
from itree.data.spool import Again
from itree.data.writing import write_frame, write_json
from itree.progress import tracked
from itree.store import files
from itree.store.checkpoints import Checkpoint, restoring, write_checkpoint
from itree.store.manifest import fingerprint
from itree.topics.documents.blocks import write_weights
from itree.topics.documents.decisions import Decided, Decisions, code_columns, decision_arrays
from itree.topics.documents.findings import Findings
from itree.topics.documents.given import Given
from itree.topics.documents.review import REVIEWED, to_review
from itree.topics.documents.stored import StoredDocuments
from itree.topics.documents.weights import (
    WeightBlock,
    all_weights,
    count_documents,
    passage_columns,
    path_columns,
    table_writer,
    weight_columns,
)
from itree.topics.engine import Inference, TopicEngine
from itree.topics.forest.topic_forest import TopicForest, write_forest
from itree.topics.inference.weighing import Sources, Weigher
from itree.topics.model.correction import Correction
from itree.topics.model.fitted import ForestInference
from itree.topics.model.novelty import Novelty
from itree.topics.statistics.coding import Coding, accuracy, corrected_shares
from itree.topics.statistics.prevalence import Prevalence, find_prevalence
from itree.training.run import Run


@dataclass(frozen=True, eq=False)
class TopicResult:
    """It never changes. An edit or an update makes another."""

    run: Run
    given: Given
    # What was learned, with any edits and updates applied
    forest: TopicForest
    sources: Sources
    model_weights: Iterable[WeightBlock]  # of the passages, in the blocks of the documents; they can be read again
    adjacency: np.ndarray | None = None
    parts: list[Checkpoint] = field(default_factory=list)  # of the models that updates and splits added
    embedding: CorpusEmbedding | str | None = None  # learned, or the name of its source
    novelty: Novelty | None = None  # an earlier format has none unless it kept its documents
    coding: Coding | None = None
    doubt: float | None = None  # a weight w has the posterior variance doubt × w(1 − w); earlier formats lack it
    decisions: Decisions = field(default_factory=dict)
    findings: Findings = field(default_factory=lambda: Findings([], [], []))  # which `derive` makes

    @property
    def engine(self) -> TopicEngine:
        return self.run.engine

    @property
    def stored(self) -> StoredDocuments:
        return StoredDocuments(self.given, self.embedding)

    @property
    def decided(self) -> Decided:
        """No file contradicts a person, so the codes of the random sample count here too."""
        return Decided(
            self.forest, self.model_weights, {**(self.coding.decisions() if self.coding else {}), **self.decisions}
        )

    @property
    def passage_weights(self) -> Iterable[WeightBlock]:
        return Again(self.decided.weights)

    @property
    def weights(self) -> Iterable[WeightBlock]:
        """Of whole documents."""
        return Again(map, partial(WeightBlock.by_document, usual=self.forest.weights), self.passage_weights)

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
        if "centre_topics" in part.arrays:
            return Correction.stored(part.arrays)
        if "centres.slopes" in part.arrays:
            return ForestInference.by_centres(part.arrays)
        return self.engine.refitting().inference(part)

    @cached_property
    def prevalence(self) -> Prevalence | None:
        metadata = self.given.metadata
        if not (metadata and (metadata.date or metadata.groups)):
            return None
        return find_prevalence(self.forest, self.weights, metadata, self.doubt or 0)

    @cached_property
    def review(self) -> pandas.DataFrame:
        return to_review(self.forest, self.given.documents, self.model_weights, self.decided.decisions)

    @cached_property
    def code_shares(self) -> pandas.DataFrame:
        """A document may have several codes, so these sum to more than 1."""
        forest, counts = self.forest, np.sum([codes.sum(0) for *_, codes in self.decided.codes()], axis=0)
        columns = {"topic": forest.ids, "label": list(map(forest.label, range(len(forest)))), "documents": counts}
        return pandas.DataFrame(columns | {"share": (counts / self.run.metrics["documents"]).round(4)})

    @property
    def mark(self) -> str:
        """Tells the run that a workbook is of. It lasts while the forest keeps its shape."""
        forest = self.forest
        parts = np.array(forest.ids), np.array(forest.parents, float), forest.weights.round(6), list(forest.vocabulary)
        return self.run.manifest.get("mark") or f"run-{fingerprint(*parts)[:16]}"

    def sample_scores(self) -> dict[str, pandas.DataFrame]:
        """By the coded sample, if there is one. They judge the model's own weights, whatever a person decided."""
        if self.coding is None:
            return {}
        coded = (
            self.forest,
            Again(map, partial(WeightBlock.by_document, usual=self.forest.weights), self.model_weights),
            self.coding,
        )
        return {"accuracy": accuracy(*coded), "corrected_shares": corrected_shares(*coded)}

    def draw(self) -> str:
        return self.forest.draw(count_documents(self.forest, self.passage_weights).tolist())

    def save(self, folder: Path) -> None:
        self.given.write(folder)
        more = {} if self.adjacency is None else {"adjacency": self.adjacency}
        more |= {} if self.doubt is None else {"doubt": np.array(self.doubt)}
        more |= self.coding._asdict() if self.coding else {}
        write_forest(folder, self.forest, self.sources.arrays() | decision_arrays(self.decisions) | more)
        write_weights(folder, self.model_weights)
        for part_folder, part in zip(files.part_folders(folder, len(self.parts)), self.parts, strict=True):
            write_checkpoint(part_folder, part)
        if isinstance(self.embedding, CorpusEmbedding):
            files.write_arrays(folder / files.CORPUS_EMBEDDING, self.embedding._asdict())
        if self.novelty:
            files.write_arrays(folder / files.NOVELTY, self.novelty._asdict())

        for name, table in self.sample_scores().items():
            write_frame(folder / f"{name}.csv", table)
        write_frame(folder / files.CODE_SHARES, self.code_shares)
        write_frame(folder / files.REVIEW, self.review[:REVIEWED])
        with table_writer(folder / files.DOC_CODES) as codes:
            for coded in self.decided.codes():
                codes(code_columns(self.forest, *coded))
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
