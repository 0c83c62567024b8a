"""The embeddings that a topic engine is trained with."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from itree.data.corpus import Stream
from itree.data.corpus_embedding import MOST_TEXTS, CorpusEmbedding
from itree.data.embeddings import ARRAY, CORPUS, ENGLISH, NONE, Embedder, source_name
from itree.data.english_vectors import DIMENSIONS, embed_english
from itree.data.spool import Spool
from itree.errors import InputError
from itree.progress import tracked

# Texts are short if they have no more known words on average. Fewer of them are too few to learn an embedding from.
SHORT_LENGTH, LEAST_SHORT_TEXTS = 12, 100
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_BLOCK = 256


class EnglishRows:
    """Stands for the array of a corpus's English embeddings, and makes only the rows that are asked for.

    The first rows to be picked by number are kept, as they are the sample that every chain asks for.
    """

    def __init__(self, stream: Stream) -> None:
        self._texts, self._starts = Spool[list[str]](), [0]
        for block in stream:
            self._texts.append(block.texts or [""] * len(block))
            self._starts.append(self._starts[-1] + len(block))
        self._kept_rows, self._kept = np.zeros(0, int), np.zeros((0, DIMENSIONS), np.float32)

    def __getitem__(self, rows: slice | np.ndarray) -> np.ndarray:
        """The rows must rise."""
        wanted = np.arange(*rows.indices(self._starts[-1])) if isinstance(rows, slice) else rows
        vectors, is_kept = np.empty((len(wanted), DIMENSIONS), np.float32), np.isin(wanted, self._kept_rows)
        vectors[is_kept] = self._kept[np.searchsorted(self._kept_rows, wanted[is_kept])]
        blocks = np.searchsorted(self._starts, wanted, "right") - 1
        for block in np.unique(blocks[~is_kept]):
            texts, new = self._texts[block], ~is_kept & (blocks == block)
            vectors[new] = embed_english([texts[row] for row in wanted[new] - self._starts[block]])
        if not len(self._kept) and not isinstance(rows, slice):
            self._kept_rows, self._kept = wanted, vectors.copy()
        return vectors


class TrainingEmbeddings(NamedTuple):
    vectors: Any = None  # an array, or `EnglishRows`
    learned: CorpusEmbedding | None = None  # if the model explains those of the corpus
    are_given: bool = False  # by an array or a model, so that the run keeps them for a resume
    model: dict[str, Any] | None = None  # the identity of that model


def fitting_embeddings(traits: Mapping[str, Any]) -> str:
    """The source for a corpus with these traits, if the user names none."""
    if traits.get("mixed_languages"):
        return MULTILINGUAL
    if traits.get("english_texts"):
        return ENGLISH
    return CORPUS if traits.get("short_texts") else NONE


def explained_source(settings: dict[str, Any]) -> str | None:
    """Of the embeddings that a model with these settings reads."""
    return None if (source := settings.get("document_embeddings")) == NONE else source


def training_embeddings(
    settings: dict[str, Any], given: Any, stream: Stream, seed: int, kept: TrainingEmbeddings, device: str
) -> TrainingEmbeddings:
    """`kept` are those of the run that is resumed."""
    source = explained_source(settings)
    if source == CORPUS:
        if not stream.has_texts:
            raise InputError(f"{stream.source}: counts have no text to embed; give --document-embeddings an array")
        step = -(-len(stream) // MOST_TEXTS)
        learned = CorpusEmbedding.fit([text for block in stream for text in (block.texts or [])[::step]], seed)
        return TrainingEmbeddings(embed_all(stream, Embedder(learned)), learned)
    if source is None:
        return TrainingEmbeddings()
    if source == ENGLISH:
        return TrainingEmbeddings(EnglishRows(stream))
    is_new = source_name(given) == ARRAY and not (isinstance(given, str) and given == ARRAY)
    if kept.vectors is not None and not is_new and (source == ARRAY or kept.model):
        if Path(source).is_dir():  # it may have moved, or have been changed
            Embedder(source, device, kept.model)
        return kept
    embed = _multilingual(device) if given is None else Embedder(given, device, kept.model)
    vectors = embed_all(stream, embed) if kept.vectors is None or is_new else kept.vectors
    return TrainingEmbeddings(vectors, None, True, embed.identity)


def _multilingual(device: str) -> Embedder:
    others = "--document-embeddings none sorts them by their words, and so by language; or name one --language"
    logging.getLogger(__name__).info(
        f"The texts are in several languages, so {MULTILINGUAL} embeds them. It is downloaded once (0.5 GB). {others}."
    )
    try:
        return Embedder(MULTILINGUAL, device)
    except InputError as error:
        raise InputError(
            f"the texts are in several languages, which takes a multilingual model: {error}. {others}"
        ) from None


def embedder_like(trained: TrainingEmbeddings, settings: dict[str, Any], device: str) -> Embedder | None:
    """For further texts. An array has no rows for them."""
    source = explained_source(settings)
    return None if source in (None, ARRAY) else Embedder(trained.learned or source, device, trained.model)


def embed_all(stream: Stream, embed: Embedder) -> np.ndarray:
    embed.check_length(len(stream))
    pieces = (piece for block in stream for piece in block.blocks(_BLOCK))
    return np.concatenate([embed(piece) for piece in tracked(pieces, "embedding", len(stream))])
