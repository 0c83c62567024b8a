"""The nearest centre, as a way to place a document among some topics."""

from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import softmax
from sklearn.preprocessing import normalize

from itree.data.embeddings import check_dimensions
from itree.topics.start.directions import inverse_document_frequency, tf_idf
from itree.topics.start.sample import Sample

_SHARPNESS = 50.0


class Centres(NamedTuple):
    """Where each node's documents lie, by their tf-idf and by their embeddings. A node is a column."""

    idf: np.ndarray
    mean_embedding: np.ndarray
    by_word: np.ndarray
    by_embedding: np.ndarray
    log_sizes: np.ndarray

    @classmethod
    def of(cls, sample: Sample, weights: np.ndarray, word_weight: float = 1.0) -> Self:
        """`word_weight` is that of the tf-idf's cosine, beside that of any embeddings."""
        idf = inverse_document_frequency(sample.counts)
        mean = np.zeros(0) if sample.embeddings is None else normalize(sample.embeddings).mean(0)
        places = _places(*sample, idf, mean)
        sums = [each.T @ weights for each in places]
        by_word, by_embedding = ((each / (np.linalg.norm(each, axis=0) + 1e-12)).astype(np.float32) for each in sums)
        share = word_weight / (1 + word_weight)
        return cls(idf, mean, 2 * share * by_word, 2 * (1 - share) * by_embedding, np.log(weights.sum(0) + 1e-6))

    def cosines(self, counts: Any, embeddings: np.ndarray | None) -> np.ndarray:
        """The mean of the two, or the one that there is, for each document and node."""
        words, embedded = _places(counts, embeddings, self.idf, self.mean_embedding)
        return (words @ self.by_word + embedded @ self.by_embedding) / (2 if embedded.size else 1)

    def shares(self, counts: Any, embeddings: np.ndarray | None) -> np.ndarray:
        """Each document's probability of each node. Words that came after the centres were made do not count."""
        return softmax(_SHARPNESS * self.cosines(counts[:, : len(self.idf)], embeddings) + self.log_sizes, axis=1)


def _places(counts: Any, embeddings: np.ndarray | None, idf: np.ndarray, mean: np.ndarray) -> tuple[Any, np.ndarray]:
    if embeddings is None or not len(mean):
        return tf_idf(counts, idf), np.zeros((counts.shape[0], len(mean)))
    check_dimensions(embeddings, len(mean))
    centred = (normalize(embeddings.astype(float)) - mean) * embeddings.any(1, keepdims=True)
    return tf_idf(counts, idf), normalize(centred)
