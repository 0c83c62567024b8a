"""The embeddings that a topic engine is trained with."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from itree.data.corpus import Stream
from itree.data.corpus_embedding import MOST_TEXTS, CorpusEmbedding
from itree.data.embeddings import ARRAY, CORPUS, NONE, Embedder, source_name
from itree.errors import InputError
from itree.progress import tracked
from itree.store.files import CORPUS_EMBEDDING, EMBEDDINGS, read_arrays, write_arrays
from itree.store.manifest import fingerprint

# Texts are short if they have no more known words on average. Fewer of them are too few to learn an embedding from.
SHORT_LENGTH, LEAST_SHORT_TEXTS = 12, 500
_BLOCK = 256


class TrainingEmbeddings(NamedTuple):
    vectors: np.ndarray | None = None
    learned: CorpusEmbedding | None = None  # if the model explains those of the corpus
    kept_for: str | None = None  # the counts' fingerprint, if the run keeps the vectors for a resume

    def files(self) -> list[str]:
        return [EMBEDDINGS] * bool(self.kept_for) + [CORPUS_EMBEDDING] * bool(self.learned)

    def description(self) -> dict[str, str]:
        return {"embeddings": fingerprint(self.vectors)} if self.vectors is not None and self.kept_for else {}

    def keep(self, folder: Path) -> None:
        if self.vectors is not None and self.kept_for:
            write_arrays(folder / EMBEDDINGS, {"embeddings": self.vectors, "fingerprint": np.array(self.kept_for)})


def explained_source(settings: dict[str, Any]) -> str | None:
    """Of the embeddings that a model with these settings reads."""
    return None if (source := settings.get("document_embeddings")) == NONE else source


def training_embeddings(
    settings: dict[str, Any], given: Any, stream: Stream, digest: str, seed: int, resumed: Path | None, device: str
) -> TrainingEmbeddings:
    """A model that explains none may still start from clusters of short texts, and gets the corpus's own for that."""
    source = explained_source(settings)
    if source == CORPUS or (source is None and settings.get("clustered_documents")):
        if next(iter(stream)).texts is None:
            raise InputError(f"{stream.source}: counts have no text to embed; give --document-embeddings an array")
        step = -(-len(stream) // MOST_TEXTS)
        learned = CorpusEmbedding.fit([text for block in stream for text in (block.texts or [])[::step]], seed)
        return TrainingEmbeddings(embed_all(stream, Embedder(learned)), learned if source else None)
    if source is None:
        return TrainingEmbeddings()
    is_new_array = source_name(given) == ARRAY and not (isinstance(given, str) and given == ARRAY)
    if resumed is not None and not is_new_array and (resumed / EMBEDDINGS).exists():
        kept = read_arrays(resumed / EMBEDDINGS)
        if kept.get("fingerprint") == digest:
            return TrainingEmbeddings(kept["embeddings"], kept_for=digest)
    return TrainingEmbeddings(embed_all(stream, Embedder(given, device)), kept_for=digest)


def embed_all(stream: Stream, embed: Embedder) -> np.ndarray:
    embed.check_length(len(stream))
    pieces = (piece for block in stream for piece in block._blocks(_BLOCK))
    return np.concatenate([embed(piece) for piece in tracked(pieces, "embedding", len(stream))])
