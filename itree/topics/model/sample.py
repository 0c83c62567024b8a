"""The documents that a tree is fitted to, with their places and whatever is observed of their leaves."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from itree.data.corpus import sample_of
from itree.data.documents import is_empty
from itree.topics.engine import NO_CATEGORY, Seeds, TrainingCounts
from itree.topics.model.places import PlaceMap
from itree.topics.model.settings import ModelSettings
from itree.topics.model.subjects import has_subjects

_COMMON, _MOST_EMPHASIS = 0.4, 8.0  # the share of the documents from which seed words weigh as others do; a factor
_MOST_VARIANCE = 0.05  # the share of one component
_MOST_SEEDED = 50  # documents that stand for a category's seed words


class Sample(NamedTuple):
    counts: Any
    embeddings: np.ndarray | None

    @classmethod
    def of(cls, data: TrainingCounts, rows: np.ndarray) -> "Sample":
        """The rows must rise."""
        return cls(data.counts[rows], None if data.embeddings is None else data.embeddings[rows])

    def followed_by(self, other: "Sample") -> "Sample":
        """It has embeddings only if both have."""
        counts = sparse.vstack([self.counts, other.counts], format="csr")
        if self.embeddings is None or other.embeddings is None:
            return Sample(counts, None)
        return Sample(counts, np.vstack([self.embeddings, other.embeddings]))


def sample_rows(counts: Any, most: int = ModelSettings.most_documents) -> np.ndarray:
    """The same for every seed. A document with no word is left out."""
    rows = np.flatnonzero(~is_empty(counts))
    return rows[sample_of(len(rows), most)]


class Placed(NamedTuple):
    """The arrays have a row for each of the corpus's `rows`, and then for each of a codebook's examples."""

    place_map: PlaceMap
    rows: np.ndarray
    directions: np.ndarray
    places: np.ndarray
    categories: np.ndarray  # that of the leaf at which each is observed, or NO_CATEGORY

    @property
    def noise(self) -> float:
        """How far documents' own directions lie from their places. Observed leaves are judged at the usual scale."""
        if len(self.observed):
            return np.inf
        return 1 - float(np.einsum("nd,nd->", self.directions, self.places, dtype=float)) / len(self.places)

    @property
    def observed(self) -> np.ndarray:
        """The categories that have a leaf."""
        return np.unique(self.categories[self.categories != NO_CATEGORY])


def with_places(
    settings: ModelSettings, data: TrainingCounts, word_vectors: np.ndarray | None = None
) -> TrainingCounts:
    """A corpus that shows no subjects has every place at 0, and so gets one leaf."""
    rows = sample_rows(data.counts, settings.most_documents)
    sample = Sample.of(data, rows)
    is_steered = bool(data.seeds) or data.observed is not None
    # The embeddings of a far subject that an update adds share one direction, which would hide its leaves.
    most_variance = 1.0 if data.observed is None or data.embeddings is None else _MOST_VARIANCE
    emphasis = _emphasis(data.seeds, sample.counts) if is_steered else None
    place_map = PlaceMap.fit(*sample, word_vectors, emphasis, most_variance, settings.places_by_words)
    is_asked = settings.leaves or is_steered or settings.document_embeddings == "array"
    if not (is_asked or has_subjects(sample.counts)):
        place_map = place_map.blank()
    directions = place_map.directions(*sample)
    categories = np.full(len(rows), NO_CATEGORY) if data.observed is None else data.observed[rows]
    if seeds := data.seeds:
        seeded, seeded_categories = _seeded(seeds, sample.counts)
        examples = directions[:0]
        if len(seeds.example_categories):
            examples = place_map.directions(seeds.example_counts, seeds.example_embeddings)
        directions = np.vstack([directions, directions[seeded], examples.repeat(settings.example_copies, 0)])
        categories = np.r_[categories, seeded_categories, seeds.example_categories.repeat(settings.example_copies)]
    places = np.ascontiguousarray(place_map.smoothed(directions), np.float32)
    return data._replace(placed=Placed(place_map, rows, directions, places, categories))


def _emphasis(seeds: Seeds | None, counts: Any) -> np.ndarray:
    """A rare category's seed words weigh more, to draw its documents together. A common one's may keep children."""
    if not seeds:
        return np.ones(counts.shape[1], np.float32)
    shares = (counts @ seeds.words.T > 0).mean(0)
    weights = sparse.diags_array(_COMMON / (shares + 1e-9)) @ seeds.words
    return weights.max(0).toarray().ravel().clip(1, _MOST_EMPHASIS).astype(np.float32)


def _seeded(seeds: Seeds, counts: Any) -> tuple[np.ndarray, np.ndarray]:
    """A category's seed words choose its examples: the half of the documents with any, in which they are densest."""
    density = (sparse.diags_array(1 / counts.sum(1)) @ counts @ seeds.words.T).tocsc()
    chosen = []
    for start, stop in zip(density.indptr, density.indptr[1:], strict=False):
        densest = density.indices[start:stop][np.argsort(-density.data[start:stop], kind="stable")]
        densest = densest[: (len(densest) + 1) // 2]
        chosen.append(densest[sample_of(len(densest), _MOST_SEEDED)])
    return np.concatenate(chosen), np.repeat(np.arange(len(chosen)), list(map(len, chosen)))
