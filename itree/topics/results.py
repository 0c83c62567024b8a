"""A finished topic run as its readers see it, whichever engine made it."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from itree.data.corpus_embedding import CorpusEmbedding
from itree.data.files import write_json
from itree.data.spool import Spool
from itree.progress import tracked
from itree.store.checkpoints import Checkpoint, read_checkpoint
from itree.store.files import (
    CHECKPOINT,
    CORPUS_EMBEDDING,
    DIFFERENCES,
    DOC_METADATA,
    DOC_PATHS,
    DOC_TOPICS,
    EVIDENCE,
    PREVALENCE,
    json_array,
    part_folders,
    read_arrays,
    reading_run_file,
    result_file,
    write_arrays,
)
from itree.topics.doc_topics import Weighed, path_columns, read_doc_topics, table_writer, weight_columns
from itree.topics.forest import TopicForest
from itree.topics.metadata import Metadata
from itree.topics.prevalence import Prevalence, find_prevalence


@dataclass
class TopicResults:
    forest: TopicForest
    documents: Iterable[Weighed]  # which can be read again
    evidence: list[dict[str, Any]]  # for each topic
    openings: list[str] = field(default_factory=list)  # of the first documents
    fits: list[float] = field(default_factory=list)  # the percentiles of how well the training documents fit
    metadata: Metadata | None = None
    parts: list[Checkpoint] = field(default_factory=list)  # of the models that updates added
    embedding: CorpusEmbedding | None = None

    @classmethod
    def load(cls, folder: Path, documents: bool = True) -> "TopicResults":
        """Without `documents`, it serves only to weigh new ones."""
        with reading_run_file(result_file(folder, EVIDENCE)) as path:
            stored = json.loads(path.read_bytes())
            results = cls(
                TopicForest.load(folder), (), stored["topics"], stored.get("openings", []), stored.get("fits", [])
            )
            results.parts = [read_checkpoint(home) for home in part_folders(folder, stored.get("parts", 0))]
            if stored.get("embedding"):
                results.embedding = CorpusEmbedding(**read_arrays(result_file(folder, CORPUS_EMBEDDING)))
            if documents:
                results.documents = Spool(tracked(read_doc_topics(folder, results.forest), "reading"))
                results.metadata = Metadata.load(folder, stored["metadata"]) if stored.get("metadata") else None
        return results

    @cached_property
    def prevalence(self) -> Prevalence | None:
        return find_prevalence(self.forest, self.documents, self.metadata) if self.metadata else None

    def extra_files(self) -> list[str]:
        """Those that not every topic run has."""
        parts = [(home / CHECKPOINT).as_posix() for home in part_folders(Path(), len(self.parts))]
        return parts + list(METADATA_FILES) * bool(self.metadata) + [CORPUS_EMBEDDING] * bool(self.embedding)

    def save(self, folder: Path) -> None:
        self.forest._write(folder)
        with table_writer(folder / DOC_TOPICS) as weights, table_writer(folder / DOC_PATHS) as paths:
            for block in tracked(self.documents, "writing"):
                weights(weight_columns(self.forest, block))
                paths(path_columns(self.forest, block))
        for home, part in zip(part_folders(folder, len(self.parts)), self.parts, strict=True):
            home.mkdir(parents=True, exist_ok=True)
            write_arrays(home / CHECKPOINT, {**part.arrays, "trace": json_array(part.trace)})
        if self.embedding:
            write_arrays(folder / CORPUS_EMBEDDING, self.embedding._asdict())
        self.save_metadata(folder)

    def save_metadata(self, folder: Path) -> None:
        if self.metadata and self.prevalence:
            self.metadata.save(folder, (block.ids for block in self.documents))
            self.prevalence.save(folder)
        roles = self.metadata and self.metadata.roles()
        content = {"topics": self.evidence, "openings": self.openings, "fits": self.fits, "parts": len(self.parts)}
        write_json(folder / EVIDENCE, content | {"metadata": roles, "embedding": bool(self.embedding)})


METADATA_FILES = (DOC_METADATA, PREVALENCE, DIFFERENCES)
