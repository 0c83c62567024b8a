"""Reads a topic run's folder, of any format."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from itree.data.corpus_embedding import CorpusEmbedding
from itree.data.spool import Spool
from itree.engines import TOPICS
from itree.errors import InputError
from itree.progress import tracked
from itree.store import files
from itree.store.checkpoints import read_checkpoint
from itree.store.files import read_arrays, reading_run_file, result_file
from itree.store.manifest import read_manifest
from itree.store.migrations import FORMAT
from itree.store.resuming import Resumed
from itree.topics.documents.blocks import read_weights
from itree.topics.documents.decisions import stored_decisions
from itree.topics.documents.embedding import explained_source
from itree.topics.documents.findings import Findings
from itree.topics.documents.given import Given
from itree.topics.earlier import formats
from itree.topics.earlier.conversion import brought_up_to_date
from itree.topics.forest.topic_forest import read_forest
from itree.topics.inference.weighing import Sources
from itree.topics.model.novelty import Novelty
from itree.topics.result import TopicResult
from itree.topics.statistics.coding import Coding
from itree.training.run import Run


def open_topics(folder: Path, engine: str | None = None, documents: bool = True, **options: Any) -> TopicResult:
    """A run of any engine, or of this one. Without `documents`, it serves only to weigh new ones."""
    manifest = read_manifest(folder, engine)
    if manifest["learns"] != TOPICS:
        raise InputError(f"{folder}: a run of {manifest['engine']}; give a run of nfntm or itree-topics")
    (forest, arrays), run = read_forest(folder), Run.read(folder, **options)
    is_current = manifest["format"] == FORMAT
    with reading_run_file(folder / files.FOREST_ARRAYS):
        sources = (
            Sources(*(arrays[name] for name in Sources._fields)) if is_current else formats.sources_of(run, arrays)
        )
        coding = Coding(*(arrays[name] for name in Coding._fields)) if "coded_topics" in arrays else None
        decisions = stored_decisions(arrays, len(forest))
        doubt = float(arrays["doubt"]) if "doubt" in arrays else None
    with reading_run_file(result_file(folder, files.EVIDENCE)) as path:
        evidence = json.loads(path.read_bytes())
        found = Findings(evidence["topics"], evidence.get("openings", []), evidence.get("fits", []))

    def record(name: str, kind: Any) -> Any:
        if name not in manifest["files"]:
            return None
        with reading_run_file(result_file(folder, name)) as path:
            return kind(**read_arrays(path))

    parts = list(map(read_checkpoint, files.part_folders(folder, len(sources.part_words) - 1)))
    embedding = record(files.CORPUS_EMBEDDING, CorpusEmbedding) or explained_source(run.manifest["settings"])
    if novelty := record(files.NOVELTY, Novelty):
        with reading_run_file(folder / files.NOVELTY):
            novelty.check(len(forest.vocabulary))
    learned = arrays.get("adjacency"), parts, embedding, novelty, coding, doubt, decisions
    result = TopicResult(run, Given(forest.vocabulary, {}, ()), forest, sources, (), *learned, found)
    if manifest["format"] < formats.FIRST_WITH_DOCUMENTS:
        result = formats.with_documents(result, evidence.get("metadata"))
    elif documents or not is_current:
        given = Given.read(folder, manifest)
        weights = Spool(tracked(read_weights(folder, given.documents, len(forest)), "reading"))
        result = replace(result, given=given, model_weights=weights)
    return result if is_current else brought_up_to_date(result)


def given_to(resumed: Resumed) -> Given | None:
    """Formats 1 and 2 stored none of it until they were finished."""
    if resumed.manifest["format"] >= formats.FIRST_WITH_DOCUMENTS:
        return Given.read(resumed.folder, resumed.manifest)
    return open_topics(resumed.folder).given if (resumed.folder / files.METRICS).exists() else None
