"""Each document's place: a direction that follows from its own words and embedding, by a map fitted to a corpus."""

from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd
from threadpoolctl import threadpool_limits

from itree.data.embeddings import check_dimensions
from itree.labels import members, renumbered

DIMENSIONS = 96
_WORD_WEIGHT = 0.9  # of the direction that the words give, beside the embedding's
_LATENT_WEIGHT = 0.45  # of the words' singular vectors, beside their documents' mean embedding
_DOCUMENTS_A_LANDMARK, _MOST_LANDMARKS, _LEAST_AT_A_LANDMARK = 5, 2000, 3
_NEAREST, _SHARPNESS = 5, 15.0  # the landmarks that a document is drawn to, by softmax of their cosines
# Of a place, that is the document's own direction. Observed leaves may lie closer than that smoothing would keep apart.
_OWN_SHARE, _OWN_SHARE_IF_OBSERVED = 0.33, 0.5
_STEPS, _BLOCK = 3, 1000


def inverse_document_frequency(counts: Any) -> np.ndarray:
    holding = np.bincount(counts.indices, minlength=counts.shape[1])
    return np.log((counts.shape[0] + 1) / (holding + 0.5)).astype(np.float32)


def tf_idf(counts: Any, idf: np.ndarray) -> Any:
    """√count × idf, in rows of length 1."""
    values = np.sqrt(counts.data, dtype=np.float32) * idf[counts.indices]
    return sparse.csr_array(normalize(sparse.csr_array((values, counts.indices, counts.indptr), counts.shape)))


def from_mean(vectors: np.ndarray, mean: np.ndarray | None = None) -> np.ndarray:
    """Directions from the mean direction. A row of zeros stays one."""
    units = normalize(vectors)
    return normalize(units - (mean_direction(units) if mean is None else mean)) * units.any(1, keepdims=True)


def mean_direction(vectors: np.ndarray) -> np.ndarray:
    return normalize(vectors).sum(0) / max(int(vectors.any(1).sum()), 1)


class PlaceMap(NamedTuple):
    """Training documents and new ones go through the same map."""

    idf: np.ndarray
    by_word: np.ndarray
    word_mean: np.ndarray
    by_embedding: np.ndarray  # with no rows if there are no embeddings
    embedding_mean: np.ndarray
    landmarks: np.ndarray
    landmark_places: np.ndarray
    place_mean: np.ndarray
    own_share: np.ndarray

    @classmethod
    @threadpool_limits.wrap(1)  # so that a resumed run finds the same
    def fit(
        cls,
        counts: Any,
        embeddings: np.ndarray | None,
        word_vectors: np.ndarray | None = None,
        emphasis: np.ndarray | None = None,
        most_variance: float = 1.0,
        by_words: bool = True,
    ) -> Self:
        """`emphasis`, of each word, is given where leaves are observed. `most_variance` limits a component's share."""
        idf, rng = inverse_document_frequency(counts), np.random.default_rng(0)
        own_share = _OWN_SHARE
        if emphasis is not None:
            idf *= emphasis
            own_share = _OWN_SHARE_IF_OBSERVED
        words = tf_idf(counts, idf)
        embedded = np.zeros((counts.shape[0], 0), np.float32) if embeddings is None else embeddings.astype(np.float32)
        by_word, by_embedding = _tables(
            words, _centred(embedded), word_vectors, most_variance, by_words or embeddings is None
        )
        means = mean_direction(words @ by_word), mean_direction(embedded) if embedded.size else np.zeros(0, np.float32)
        none = np.zeros((0, by_word.shape[1]), np.float32)
        found = cls(idf, by_word, means[0], by_embedding, means[1], none, none, 0 * means[0], np.array(own_share))

        directions = found.directions(counts, embeddings)
        landmarks = _landmarks(directions, rng)
        if len(landmarks):
            ties, places = _ties(directions, landmarks), directions
            for _ in range(_STEPS):
                places = _drawn(directions, ties @ normalize(ties.T @ places), own_share / 2)
            found = found._replace(landmarks=landmarks, landmark_places=normalize(ties.T @ places))
        return found._replace(place_mean=mean_direction(found.smoothed(directions)))

    def blank(self) -> "PlaceMap":
        """One that puts every document at 0."""
        return PlaceMap(self.idf, *map(np.zeros_like, self[1:]))

    def __call__(self, counts: Any, embeddings: np.ndarray | None) -> np.ndarray:
        """Rows of length 1, or of zeros for a document with nothing to go by."""
        return self.smoothed(self.directions(counts, embeddings))

    def directions(self, counts: Any, embeddings: np.ndarray | None) -> np.ndarray:
        """Before the landmarks draw them. Words that came after the map was fitted do not count."""
        words = tf_idf(counts[:, : len(self.idf)], self.idf)
        found = _WORD_WEIGHT * from_mean(words @ self.by_word, self.word_mean)
        if embeddings is not None and len(self.embedding_mean):
            check_dimensions(embeddings, len(self.embedding_mean))
            found += from_mean(embeddings.astype(found.dtype), self.embedding_mean) @ self.by_embedding
        return normalize(found)

    def smoothed(self, directions: np.ndarray) -> np.ndarray:
        """Moving towards the documents nearby removes much of what is only wording."""
        if len(self.landmarks):
            directions = _drawn(
                directions, _ties(directions, self.landmarks) @ self.landmark_places, float(self.own_share)
            )
        return from_mean(directions, self.place_mean)


def _centred(vectors: np.ndarray) -> np.ndarray:
    return from_mean(vectors) if vectors.size else vectors


def _tables(
    words: Any, embedded: np.ndarray, word_vectors: np.ndarray | None, most_variance: float, by_words: bool
) -> tuple[np.ndarray, np.ndarray]:
    """From tf-idf and from embeddings, to the leading principal components of all that is known of the documents."""

    def scaled(table: np.ndarray) -> np.ndarray:
        return table / (np.linalg.norm((words @ table) - (words @ table).mean(0), axis=1).mean() + 1e-9)

    latent = randomized_svd(words, min(DIMENSIONS, *words.shape), n_iter=4, random_state=0)[2].T
    given = [] if word_vectors is None else [word_vectors]
    own = embedded if embedded.size else from_mean(words @ [latent, *given][-1])
    # A word takes the mean of its documents, which gives it the sense that it has in this corpus.
    context = words.T @ own / (words.sum(0)[:, None] + 0.5)
    table = (
        np.hstack([scaled(context), _LATENT_WEIGHT * scaled(latent), *map(scaled, given)]).astype(np.float32) * by_words
    )
    joined = _WORD_WEIGHT * from_mean(words @ table)
    joined[:, : embedded.shape[1]] += embedded
    variances, components = (each[..., ::-1][..., :DIMENSIONS] for each in np.linalg.eigh(joined.T @ joined))
    components = components / np.sqrt((variances / (most_variance * variances.sum() + 1e-9)).clip(min=1))
    return table @ components, np.ascontiguousarray(components[: embedded.shape[1]])


def _blocks(directions: np.ndarray, landmarks: np.ndarray) -> Any:
    return (directions[start : start + _BLOCK] @ landmarks.T for start in range(0, len(directions), _BLOCK))


def _landmarks(directions: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Centres of small clusters, by k-means. Later seeds favour far documents, so that a rare subject gets some."""
    count = min(len(directions) // _DOCUMENTS_A_LANDMARK, _MOST_LANDMARKS)
    if count < _NEAREST:
        return directions[:0]
    nearness, seeds = np.full(len(directions), -1.0), []
    for part in np.array_split(range(count), _STEPS + 1):
        chances = (1 - nearness).clip(min=1e-6) ** 2
        seeds.append(directions[rng.choice(len(directions), len(part), replace=False, p=chances / chances.sum())])
        nearness = np.maximum(nearness, np.concatenate([each.max(1) for each in _blocks(directions, seeds[-1])]))
    landmarks = np.concatenate(seeds)
    for _ in range(_STEPS):
        clusters = members(renumbered(np.concatenate([each.argmax(1) for each in _blocks(directions, landmarks)])))
        landmarks = normalize(clusters @ directions)[clusters.sum(1) >= _LEAST_AT_A_LANDMARK]
    return landmarks


def _ties(directions: np.ndarray, landmarks: np.ndarray) -> Any:
    """Each document's weights on its nearest landmarks."""
    count, nearest, cosines = min(_NEAREST, len(landmarks)), [], []
    for block in _blocks(directions, landmarks):
        rows, own, values = np.arange(len(block)), [], []
        for _ in range(count):  # for so few, this is quicker than partitioning
            own.append(block.argmax(1))
            values.append(block[rows, own[-1]])
            block[rows, own[-1]] = -np.inf
        nearest.append(np.column_stack(own))
        cosines.append(np.column_stack(values))
    weights = softmax(_SHARPNESS * np.concatenate(cosines), axis=1) * directions.any(1, keepdims=True)
    entries = weights.ravel(), np.concatenate(nearest).ravel(), np.arange(len(directions) + 1) * count
    return sparse.csr_array(entries, (len(directions), len(landmarks)))


def _drawn(directions: np.ndarray, nearby: np.ndarray, own_share: float) -> np.ndarray:
    return normalize(own_share * directions + (1 - own_share) * nearby)
