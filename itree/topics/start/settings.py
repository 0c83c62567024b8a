"""The constants of the start. An engine's settings extend them."""

from dataclasses import dataclass
from typing import NamedTuple


class Size(NamedTuple):
    """Of the forest that is searched for."""

    levels: int
    most_leaves: int
    leaf_cost: float
    leaves: int | None = None  # if their number is fixed

    def cost_within(self, share: float) -> float:
        """That gives this share of a corpus the leaves that it would have in the whole."""
        return self.leaf_cost / share**0.5


@dataclass(frozen=True, kw_only=True)
class StartSettings:
    document_embeddings: str | None = None
    most_documents: int = 20_000  # a larger corpus is searched on a sample

    # A document's direction
    word_dimensions: int = 100  # of the coordinates that stand in for an embedding
    context_weight: float = 0.8  # of the embeddings of the documents that share its words
    neighbours: int = 15
    mutual_weight: float = 3.0  # added to the edge of two documents that are each other's neighbours
    smoothing_steps: int = 6
    own_share: float = 0.15  # of its first direction, that each step keeps

    # The search
    first_clusters: int = 500
    leaf_cost: float = 0.025  # up to which clusters merge
    search_charge: float = 0.75  # at 1, small corpora lose real subjects; below 0.7, short noise gains false ones
    least_likeness: float = 0.18  # a cosine; less alike leaves are never grouped
    resolution_growth: float = 0.4  # the modularity's resolution, over the root of the number of leaves
    most_resolution: float = 2.3

    # A codebook
    seed_count: int = 10  # of each seed word, in the prior of its category's words
    seed_weight: float = 0.07  # of the seed words' log likelihood ratio, beside a cosine
    example_weight: float = 8.0  # in documents
    category_word_weight: float = 0.15  # of the tf-idf's cosine, beside that of the embeddings
    category_sharpness: float = 25.0
    category_neighbours: int = 8
    neighbours_vote: float = 0.5  # their share of a document's categories
    claiming_share: float = 0.25  # a leaf is a category's if so many of its documents have a seed word,
    claiming_likeness: float = 0.9  # or if they are so like the examples
    least_likeness_found: float = 0.8  # a category is lacking if no document is so like its examples
    least_cosine_found: float = 0.25  # with a single example, the least that counts as a likeness of 1
    coverage_power: float = 4.0  # less is asked as the share of the corpus that they cover, to this power, nears 1

    def size(self) -> Size:
        """An engine's options may ask for another."""
        return Size(2, 200, self.leaf_cost)
