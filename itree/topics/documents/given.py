"""What a topic run was given, beside its settings. It is stored before training starts."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from scipy import sparse

from itree.data.codebook import Category
from itree.data.corpus import Corpus, numbered
from itree.data.earlier_tokenizers import stored_tokenizer
from itree.data.spool import Again, Spool
from itree.data.tokenizer import Vocabulary
from itree.data.writing import write_json
from itree.errors import InputError
from itree.store.files import (
    CODEBOOK,
    DIFFERENCES,
    DOC_METADATA,
    DOCUMENTS,
    EMBEDDINGS,
    PASSAGES,
    PREVALENCE,
    TEST_COUNTS,
    VOCABULARY,
    read_arrays,
    reading_run_file,
    result_file,
    write_arrays,
)
from itree.store.manifest import Manifest
from itree.topics.documents.blocks import DocumentBlock, read_documents, read_roles, write_documents
from itree.topics.documents.metadata import Metadata, MetadataSettings, joined_by_id


@dataclass(frozen=True)
class Given:
    vocabulary: Vocabulary
    dropped: dict[str, list[str]]  # the commonest words that were left out of it, by the reason
    documents: Iterable[DocumentBlock]  # which can be read again
    metadata: Metadata | None = None
    test: Corpus | None = None  # as counts
    embeddings: np.ndarray | None = None  # those that cannot be made again from the run alone
    no_texts: bool = False
    codebook: Sequence[Category] = ()

    @property
    def passages(self) -> Iterable[DocumentBlock]:
        """What the model sees. A document that was not cut is one."""
        return Again(map, DocumentBlock.as_passages, self.documents)

    def files(self) -> list[str]:
        """That a run with it has, once it is finished."""
        names = [VOCABULARY, DOCUMENTS]
        if any(block.cuts for block in self.documents):
            names.append(PASSAGES)
        if self.metadata:
            names += [DOC_METADATA, PREVALENCE, DIFFERENCES]
        if self.test is not None and not self.no_texts:
            names.append(TEST_COUNTS)
        if self.embeddings is not None and not self.no_texts:
            names.append(EMBEDDINGS)
        if self.codebook and not self.no_texts:
            names.append(CODEBOOK)
        return names

    def write(self, folder: Path) -> None:
        words = {"words": self.vocabulary, "tokenizer": asdict(self.vocabulary.tokenizer), "dropped": self.dropped}
        write_json(folder / VOCABULARY, words)
        write_documents(folder, self.documents, self.metadata, self.no_texts)
        if self.no_texts:  # counts and embeddings give much of a text away
            return
        if self.test is not None:
            arrays = {name: getattr(self.test.counts, name) for name in ("data", "indices", "indptr")}
            write_arrays(folder / TEST_COUNTS, arrays | {"vocabulary": np.array(self.test.vocabulary)})
        if self.embeddings is not None:
            write_arrays(folder / EMBEDDINGS, {"embeddings": self.embeddings})
        if self.codebook:
            write_json(folder / CODEBOOK, [each._asdict() for each in self.codebook])

    @classmethod
    def read(cls, folder: Path, manifest: Manifest) -> Self:
        with reading_run_file(result_file(folder, VOCABULARY)) as path:
            stored = json.loads(path.read_bytes())
            vocabulary, dropped = Vocabulary(stored["words"], stored_tokenizer(stored["tokenizer"])), stored["dropped"]
        documents, roles = Spool(read_documents(folder, len(vocabulary))), read_roles(folder)
        metadata = Metadata.from_columns((block.columns for block in documents), roles) if roles else None
        test = _read_test(result_file(folder, TEST_COUNTS)) if TEST_COUNTS in manifest["files"] else None
        embeddings = read_embeddings(folder, manifest)
        codebook = []
        if CODEBOOK in manifest["files"]:
            with reading_run_file(result_file(folder, CODEBOOK)) as path:
                codebook = [Category(**each) for each in json.loads(path.read_bytes())]
        no_texts = manifest["settings"]["no_texts"]
        return cls(vocabulary, dropped, documents, metadata, test, embeddings, no_texts, codebook)

    def with_metadata(self, table: Corpus | None, settings: MetadataSettings) -> Self:
        """With these columns of `table`, joined by id, or with no table of the documents themselves."""
        metadata = self.metadata or Metadata.blank(sum(len(block.ids) for block in self.documents))
        if table is not None and not settings.wanted():
            raise InputError(
                "say which of the table's columns to use, with --date-column, --group-column or --show-column"
            )
        if settings.wanted():
            metadata = metadata.beside(self.columns(table, settings))
        if settings.period is not None:
            if not metadata.date:
                raise InputError("the run has no dates to divide into periods; give --date-column")
            metadata = metadata.with_period(settings.period)
        return replace(self, metadata=metadata or None)

    def columns(self, table: Corpus | None, settings: MetadataSettings) -> Metadata:
        if table is None:
            return Metadata.gather(self._own_columns(), settings)
        return Metadata.gather([joined_by_id(table, [key for block in self.documents for key in block.ids])], settings)

    def _own_columns(self) -> Iterable[Corpus]:
        names = dict.fromkeys(name for block in self.documents for name in block.columns)
        if not names:
            raise InputError("the run's documents have no columns; give a table of them with --metadata")
        for block in self.documents:
            columns = {name: block.columns.get(name, [""] * len(block.ids)) for name in names}
            yield Corpus(block.ids, source="the run's documents", columns=columns)


def read_embeddings(folder: Path, manifest: Manifest) -> np.ndarray | None:
    if EMBEDDINGS not in manifest["files"] or not (folder / EMBEDDINGS).exists():
        return None
    with reading_run_file(folder / EMBEDDINGS) as path:
        return read_arrays(path)["embeddings"]


def _read_test(path: Path) -> Corpus:
    with reading_run_file(path):
        arrays = read_arrays(path)
        words, documents = arrays["vocabulary"].tolist(), len(arrays["indptr"]) - 1
        counts = sparse.csr_array((arrays["data"], arrays["indices"], arrays["indptr"]), (documents, len(words)))
        counts.check_format(full_check=True)
    return Corpus(numbered(documents), None, counts, words)
