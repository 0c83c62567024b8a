"""A finished topic run, whichever engine made it: what it stores, and `derive`, which makes all the rest."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from itree.data.corpus import Corpus
from itree.data.corpus_embedding import CorpusEmbedding
from itree.data.spool import Spool
from itree.data.writing import write_frame, write_json
from itree.progress import tracked
from itree.store.checkpoints import Checkpoint, read_checkpoint, write_checkpoint
from itree.store.files import (
    ACCURACY,
    CORPUS_EMBEDDING,
    CORRECTED_SHARES,
    DOC_METADATA,
    DOC_PATHS,
    DOC_TOPICS,
    EVIDENCE,
    FOREST_ARRAYS,
    NOVELTY,
    part_folders,
    read_arrays,
    read_metrics,
    reading_run_file,
    result_file,
    write_arrays,
)
from itree.store.manifest import read_manifest
from itree.topics import findings, migrations
from itree.topics.coding import Coding, accuracy, corrected_shares
from itree.topics.conversion import SIMULATED_LENGTH, converted
from itree.topics.doc_topics import WeightBlock, path_columns, table_writer, weight_columns
from itree.topics.documents import read_weights, write_weights
from itree.topics.embedding import explained_source
from itree.topics.findings import Findings
from itree.topics.forest import TopicForest, read_forest, write_forest
from itree.topics.given import Given
from itree.topics.model.novelty import Novelty
from itree.topics.model.settings import ModelSettings
from itree.topics.prevalence import Prevalence, find_prevalence
from itree.topics.scores import forest_scores
from itree.topics.stored_documents import StoredDocuments, simulated
from itree.topics.weighing import Sources

SCORED_SPLITS = ("train", "test")


@dataclass(frozen=True)
class TopicResults:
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
    # What `derive` makes of those
    findings: Findings = field(default_factory=lambda: Findings([], [], []))
    scores: dict[str, Any] = field(default_factory=dict)  # the `train` and `test` of metrics.json

    @property
    def stored(self) -> StoredDocuments:
        return StoredDocuments(self.given, self.embedding)

    @cached_property
    def prevalence(self) -> Prevalence | None:
        metadata = self.given.metadata
        if not (metadata and (metadata.date or metadata.groups)):
            return None
        return find_prevalence(self.forest, self.weights, metadata, self.doubt or 0)

    def save(self, folder: Path) -> None:
        self.given.write(folder)
        more = {} if self.adjacency is None else {"adjacency": self.adjacency}
        more |= {} if self.doubt is None else {"doubt": np.array(self.doubt)}
        more |= self.coding._asdict() if self.coding else {}
        write_forest(folder, self.forest, self.sources.arrays() | more)
        write_weights(folder, self.weights)
        for part_folder, part in zip(part_folders(folder, len(self.parts)), self.parts, strict=True):
            write_checkpoint(part_folder, part)
        if isinstance(self.embedding, CorpusEmbedding):
            write_arrays(folder / CORPUS_EMBEDDING, self.embedding._asdict())
        if self.novelty:
            write_arrays(folder / NOVELTY, self.novelty._asdict())

        if self.coding:
            write_frame(folder / ACCURACY, accuracy(self.forest, self.weights, self.coding))
            write_frame(folder / CORRECTED_SHARES, corrected_shares(self.forest, self.weights, self.coding))
        write_json(folder / EVIDENCE, self.findings._asdict())
        with table_writer(folder / DOC_TOPICS) as weights, table_writer(folder / DOC_PATHS) as paths:
            for block in tracked(self.weights, "writing"):
                weights(weight_columns(self.forest, block))
                paths(path_columns(self.forest, block))
        if self.given.metadata:
            self.given.metadata.write_table(folder / DOC_METADATA, (block.ids for block in self.weights))
        if self.prevalence:
            self.prevalence.save(folder)

    @classmethod
    def load(cls, folder: Path, documents: bool = True) -> "TopicResults":
        """Without `documents`, it serves only to weigh new ones."""
        manifest, (forest, arrays) = read_manifest(folder), read_forest(folder)
        with reading_run_file(folder / FOREST_ARRAYS):
            sources = migrations.stored_sources(folder, manifest, forest, arrays)
            coding = Coding(*(arrays[name] for name in Coding._fields)) if "coded_topics" in arrays else None
            doubt = float(arrays["doubt"]) if "doubt" in arrays else None
        with reading_run_file(result_file(folder, EVIDENCE)) as path:
            stored = json.loads(path.read_bytes())
            found = Findings(stored["topics"], stored.get("openings", []), stored.get("fits", []))
        parts = [read_checkpoint(each) for each in part_folders(folder, len(sources.part_words) - 1 if sources else 0)]
        embedding: CorpusEmbedding | str | None = explained_source(manifest["settings"])
        if CORPUS_EMBEDDING in manifest["files"]:
            with reading_run_file(result_file(folder, CORPUS_EMBEDDING)) as path:
                embedding = CorpusEmbedding(**read_arrays(path))
        novelty = None
        if NOVELTY in manifest["files"]:
            with reading_run_file(result_file(folder, NOVELTY)) as path:
                novelty = Novelty(**read_arrays(path))

        scores = {name: each for name, each in read_metrics(folder).items() if name in SCORED_SPLITS}

        weights: Iterable[WeightBlock] = ()
        if not documents and manifest["format"] > 3:
            given = Given(forest.vocabulary, {}, ())
        elif manifest["format"] < 3:
            given, weights = migrations.read_tables(folder, manifest, forest, found, stored.get("metadata"))
        else:
            given = Given.read(folder, manifest)
            weights = Spool(tracked(read_weights(folder, given.documents, len(forest)), "reading"))
        if manifest["format"] <= 3:
            novelty, sources, parts = _brought_up_to_date(forest, sources, StoredDocuments(given, embedding), weights)
        assert sources
        learned = forest, sources, weights, arrays.get("adjacency"), parts, embedding, novelty, coding, doubt
        return cls(given, *learned, found, scores)


def _brought_up_to_date(
    forest: TopicForest, sources: Sources | None, stored: StoredDocuments, weights: Iterable[WeightBlock]
) -> tuple[Novelty | None, Sources, list[Checkpoint]]:
    """For a run of format 3 or earlier. It has no `sources` if its model is retired."""
    novelty, (sample, main) = None, simulated(forest, SIMULATED_LENGTH)
    if stored.are_kept:
        topics = stored.main_topics(forest, weights)
        rows, sample, unknown = stored.sample(topics >= 0, ModelSettings.most_documents)
        novelty, main = Novelty.of(sample, unknown, topics[rows]), topics[rows]
    if sources:
        return novelty, sources, []
    sources, part = converted(forest, sample, main)
    return novelty, sources, [part]


def derive(results: TopicResults, earlier: TopicResults | None = None) -> TopicResults:
    """With its findings and scores made anew. Training, resuming, editing, updating and reporting all end here.

    A run that lacks its documents' counts keeps what still holds of the `earlier` one's, and the rest is unknown.
    """
    forest, given = results.forest, results.given
    sample, scores = findings.scored_sample(given.documents), {}
    npmi: Iterable[float | None]
    if sample is not None:
        npmi, fits = (
            findings.coherences(forest, sample),
            findings.fit_percentiles(forest, given.documents, results.weights),
        )
        scores["train"] = forest_scores(forest, Corpus([""] * sample.shape[0], counts=sample))
    else:
        assert earlier
        if results.weights is earlier.weights and forest.parents == earlier.forest.parents:
            return replace(results, findings=earlier.findings, scores=earlier.scores)
        npmi, fits = _kept_findings(forest, earlier)
        fits = fits or findings.fit_percentiles(forest, given.documents, results.weights)
    if given.test is not None:
        scores["test"] = forest_scores(forest, given.test)
    typical = findings.typical_documents(forest, given.documents, results.weights, quoted=not given.no_texts)
    topics = [{"npmi": score, "documents": own} for score, own in zip(npmi, typical, strict=True)]
    openings = [] if given.no_texts else findings.openings(given.documents, forest.vocabulary)
    return replace(results, findings=Findings(topics, openings, fits), scores=scores)


def _kept_findings(forest: TopicForest, earlier: TopicResults) -> tuple[list[float | None], list[float]]:
    """A topic's coherence holds while its top words do, and the fits while no topic is merged or dropped."""
    known = {tuple(earlier.forest.top_words(row, 15)): each["npmi"] for row, each in enumerate(earlier.findings.topics)}
    npmi = [known.get(tuple(forest.top_words(row, 15))) for row in range(len(forest))]
    return npmi, earlier.findings.fits if set(earlier.forest.ids) <= set(forest.ids) else []


def with_scores(metrics: dict[str, Any], results: TopicResults) -> dict[str, Any]:
    """The contents of metrics.json, with the scores of these results in place of any others."""
    return {name: each for name, each in metrics.items() if name not in SCORED_SPLITS} | results.scores
