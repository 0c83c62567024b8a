"""The settings of `--preset default`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nfntm.settings import Settings


@dataclass(frozen=True, kw_only=True)
class DefaultSettings(Settings):
    STRUCTURES = ("subjects", "flat")

    preset: str = "default"
    epochs: int | None = None
    learning_rate: float = 0.1
    structure: str = "subjects"

    # The rest are parts of the model, not options.
    usual_epochs: int = 10  # unless a number is given
    most_documents: int = 20_000  # a larger corpus is learned from a sample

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
    leaf_cost: float = 0.025  # up to which clusters merge, at a concentration of 20
    search_charge: float = 0.75  # at 1, small corpora lose real subjects; below 0.7, short noise gains false ones
    least_likeness: float = 0.18  # a cosine; less alike leaves are never grouped
    resolution_growth: float = 0.4  # the modularity's resolution, over the root of the number of leaves
    most_resolution: float = 2.3

    # The model
    idf_power: float = 2.0  # of each word's weight
    word_scale: float = 0.15  # the mean of those weights; words come in bursts, so each tells less than a draw would
    kappa: float = 40.0  # of the directions around their leaf's
    main_words: float = 2.0  # the pseudo-count of a document's main topic
    other_words: float = 0.1  # and that of all topics together
    inherited: float = 0.5  # the share of a leaf's words that are its parent's
    background: float = 0.4  # the share of all words that come from no topic
    eta: float = 0.002  # the pseudo-count of each word in a topic
    weighing_steps: int = 10
    encoder_scale: float = 20.0  # of its first weights

    earlier_model: dict[str, Any] | None = None  # of a run of format 1 or 2: the constants that its inference needs

    def word_knowledge(self) -> str:
        """What the model knows of words beside their counts, by the last part of its name."""
        source = self.document_embeddings or "none"
        return Path(self.embeddings if source == "none" and self.embeddings != "corpus" else source).name
