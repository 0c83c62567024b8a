"""The constants of the start. An engine's settings extend them."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class StartSettings:
    document_embeddings: str | None = None
    most_documents: int = 20_000  # a larger corpus is searched on a sample

    # A document's direction
    word_dimensions: int = 100
    word_weight: float = 0.8  # of its words' own coordinates, beside its embedding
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
