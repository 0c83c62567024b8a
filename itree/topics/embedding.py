"""The embeddings that a topic engine is trained with."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from itree.data.corpus import Stream
from itree.data.corpus_embedding import MOST_TEXTS, CorpusEmbedding
from itree.data.embeddings import ARRAY, CORPUS, NONE, Embedder, source_name
from itree.errors import InputError
from itree.progress import tracked

# Texts are short if they have no more known words on average. Fewer of them are too few to learn an embedding from.
SHORT_LENGTH, LEAST_SHORT_TEXTS = 12, 500
_BLOCK = 256


class TrainingEmbeddings(NamedTuple):
    vectors: np.ndarray | None = None
    learned: CorpusEmbedding | None = None  # if the model explains those of the corpus
    are_given: bool = False  # by an array or a model, so that the run keeps them for a resume
    model: dict[str, Any] | None = None  # the identity of that model


def explained_source(settings: dict[str, Any]) -> str | None:
    """Of the embeddings that a model with these settings reads."""
    return None if (source := settings.get("document_embeddings")) == NONE else source


def training_embeddings(
    settings: dict[str, Any], given: Any, stream: Stream, seed: int, kept: TrainingEmbeddings, device: str
) -> TrainingEmbeddings:
    """A model that explains none may still start from clusters of short texts, and gets the corpus's own for that.

    `kept` are those of the run that is resumed.
    """
    source = explained_source(settings)
    if source == CORPUS or (source is None and settings.get("clustered_documents")):
        if next(iter(stream)).texts is None:
            raise InputError(f"{stream.source}: counts have no text to embed; give --document-embeddings an array")
        step = -(-len(stream) // MOST_TEXTS)
        learned = CorpusEmbedding.fit([text for block in stream for text in (block.texts or [])[::step]], seed)
        return TrainingEmbeddings(embed_all(stream, Embedder(learned)), learned if source else None)
    if source is None:
        return TrainingEmbeddings()
    is_new = source_name(given) == ARRAY and not (isinstance(given, str) and given == ARRAY)
    if kept.vectors is not None and not is_new and (source == ARRAY or kept.model):
        if Path(source).is_dir():  # it may have moved, or have been changed
            Embedder(source, device, kept.model)
        return kept
    embed = Embedder(given, device, kept.model)
    vectors = embed_all(stream, embed) if kept.vectors is None or is_new else kept.vectors
    return TrainingEmbeddings(vectors, None, True, embed.identity)


def embed_all(stream: Stream, embed: Embedder) -> np.ndarray:
    embed.check_length(len(stream))
    pieces = (piece for block in stream for piece in block._blocks(_BLOCK))
    return np.concatenate([embed(piece) for piece in tracked(pieces, "embedding", len(stream))])
