"""A run's own passages as a model takes them, or stand-ins where the run does not keep them."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from itree.data.corpus import as_counts, sample_of
from itree.data.corpus_embedding import CorpusEmbedding
from itree.data.documents import is_empty
from itree.data.embeddings import ARRAY, ENGLISH
from itree.data.english_vectors import embed_english
from itree.data.passages import learned_rows
from itree.topics.documents.blocks import DocumentBlock, with_rows
from itree.topics.documents.given import Given
from itree.topics.documents.weights import WeightBlock, main_topics
from itree.topics.forest.topic_forest import TopicForest
from itree.topics.model.sample import Sample

_SIMULATED, _LEAST_SIMULATED = 2000, 5  # documents in all, and for a topic


class StoredDocuments(NamedTuple):
    given: Given
    embedding: CorpusEmbedding | str | None  # learned, or the name of the source

    @property
    def are_kept(self) -> bool:
        return all(block.counts is not None for block in self.given.documents)

    @property
    def can_embed(self) -> bool:
        """Further texts. An array has no rows for them."""
        return self.embedding not in (None, ARRAY)

    def embeddings(self, block: DocumentBlock, first: int, rows: np.ndarray) -> np.ndarray | None:
        """Of some of a block's rows. The block starts at the run's row `first`."""
        if self.given.embeddings is not None:
            return self.given.embeddings[first + rows]
        embed = embed_english if self.embedding == ENGLISH else self.embedding
        if block.texts is None or not callable(embed):
            return None
        return embed([self.given.vocabulary.tokenizer.content(block.texts[row]) for row in rows])

    def learned_rows(self) -> np.ndarray:
        return learned_rows(self.given.passages, (block.cuts for block in self.given.documents))

    def main_topics(self, forest: TopicForest, weights: Iterable[WeightBlock]) -> np.ndarray:
        """Each passage's; or −1 if it has no word or no topic, or is not learned from."""
        topics = [
            np.where(is_empty(block.counts) | weighed.empty, -1, main_topics(forest, weighed.weights)[0])
            for block, weighed in zip(self.given.documents, weights, strict=True)
        ]
        return np.where(self.learned_rows(), np.concatenate(topics), -1)

    def sample(self, is_wanted: np.ndarray, most: int) -> tuple[np.ndarray, Sample, np.ndarray]:
        """Some of the wanted rows, those documents, and their numbers of unknown words."""
        chosen = np.flatnonzero(is_wanted)[sample_of(int(is_wanted.sum()), most)]
        counts, embeddings, unknown = [], [], []
        for block, span in with_rows(self.given.passages):
            rows = chosen[(span.start <= chosen) & (chosen < span.stop)] - span.start
            counts.append(block.counts[rows])
            unknown.append(np.asarray(block.unknown)[rows])
            if len(rows) and (embedded := self.embeddings(block, span.start, rows)) is not None:
                embeddings.append(embedded)
        is_embedded = embeddings and sum(map(len, embeddings)) == len(chosen)
        sample = Sample(sparse.vstack(counts, format="csr"), np.vstack(embeddings) if is_embedded else None)
        return chosen, sample, np.concatenate(unknown)


def simulated(forest: TopicForest, length: int) -> tuple[Sample, np.ndarray]:
    """Documents of this length, each drawn from the words of one topic that has weight; and those topics."""
    rng, words = np.random.default_rng(0), forest.with_inherited_words().astype(float)
    sizes = (_SIMULATED * forest.weights).astype(int).clip(min=_LEAST_SIMULATED) * (forest.weights > 0)
    counts = [
        sparse.csr_array(rng.multinomial(length, row / row.sum(), size)) for row, size in zip(words, sizes, strict=True)
    ]
    return Sample(as_counts(sparse.vstack(counts), "the topics"), None), np.repeat(np.arange(len(forest)), sizes)
