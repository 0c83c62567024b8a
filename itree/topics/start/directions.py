"""Each document's direction: where its words, its embedding and its nearest neighbours place it."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd
from threadpoolctl import threadpool_limits

from itree.data.vectors import word_vectors
from itree.store.manifest import fingerprint
from itree.topics.start.sample import Sample
from itree.topics.start.settings import StartSettings

_BLOCK = 500
_last_graph: dict[tuple[str, int, float], Any] = {}  # with embeddings, every chain of a run has the same


def inverse_document_frequency(counts: Any) -> np.ndarray:
    holding = np.bincount(counts.indices, minlength=counts.shape[1])
    return np.log((counts.shape[0] + 1) / (holding + 0.5)).astype(np.float32)


def tf_idf(counts: Any, idf: np.ndarray) -> Any:
    """√count × idf, in rows of length 1."""
    values = np.sqrt(counts.data) * idf[counts.indices]
    return sparse.csr_array(normalize(sparse.csr_array((values, counts.indices, counts.indptr), counts.shape)))


def centred(vectors: np.ndarray) -> np.ndarray:
    """Directions from the mean direction. A row of zeros stays one."""
    units, given = normalize(vectors), vectors.any(1)
    if given.any():
        units[given] -= units[given].mean(0)
    return normalize(units)


def find_directions(
    settings: StartSettings, sample: Sample, vocabulary: list[str], seed: int, vectors: str = "corpus"
) -> np.ndarray:
    """`vectors` names word vectors of the user's, whose mean over a document is one more embedding."""
    rng, words = np.random.default_rng([seed, 0]), tf_idf(sample.counts, inverse_document_frequency(sample.counts))
    embeddings = [] if sample.embeddings is None else [sample.embeddings]
    with threadpool_limits(1):  # so that a resumed run finds the same
        if vectors != "corpus":
            embeddings.append(words @ word_vectors(vectors, vocabulary, sample.counts, settings.word_dimensions, rng))
        return smoothed(settings, first_directions(settings, words, embeddings, rng))


def first_directions(
    settings: StartSettings, words: Any, embeddings: list[np.ndarray], rng: np.random.Generator
) -> np.ndarray:
    """From the documents' tf-idf and any embeddings. With none, the words' leading singular vectors stand in."""
    if embeddings:
        own = normalize(np.hstack([centred(each) for each in embeddings]))
    else:
        dimensions = min(settings.word_dimensions, *words.shape)
        latent = words @ randomized_svd(words, dimensions, n_iter=4, random_state=int(rng.integers(2**31)))[2].T
        own = normalize(latent - latent.mean(0))
    # A word takes the mean embedding of its documents, which gives it the sense that it has in this corpus.
    context = centred(words @ (words.T @ own / (words.sum(0)[:, None] + 0.5)))
    return normalize(own + settings.context_weight * context).astype(np.float32)


def smoothed(settings: StartSettings, directions: np.ndarray) -> np.ndarray:
    """Steps of y ← s x + (1 − s) A y, scaled to length 1, where A averages over a document's neighbours."""
    neighbours = min(settings.neighbours, len(directions) // 8)
    if not neighbours:
        return directions
    key = fingerprint(directions), neighbours, settings.mutual_weight
    if (graph := _last_graph.get(key)) is None:
        _last_graph.clear()
        graph = _last_graph[key] = neighbour_graph(directions, neighbours, settings.mutual_weight)
    result = directions
    for _ in range(settings.smoothing_steps):
        result = normalize(settings.own_share * directions + (1 - settings.own_share) * (graph @ result))
    return result


def neighbour_graph(directions: np.ndarray, neighbours: int, mutual_weight: float) -> Any:
    documents, nearest = len(directions), []
    for start in range(0, documents, _BLOCK):
        distances = -directions[start : start + _BLOCK] @ directions.T
        np.fill_diagonal(distances[:, start:], np.inf)
        nearest.append(np.argpartition(distances, neighbours, axis=1)[:, :neighbours].ravel())
    entries = (
        np.ones(documents * neighbours, np.float32),
        np.concatenate(nearest),
        np.arange(documents + 1) * neighbours,
    )
    edges = sparse.csr_array(entries, (documents, documents))
    graph = edges + edges.T + mutual_weight * edges.multiply(edges.T)
    return sparse.diags_array(1 / graph.sum(1)) @ graph
