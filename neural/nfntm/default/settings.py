"""The settings of `--preset default`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from itree.topics.start.settings import Size, StartSettings
from nfntm.settings import Settings

_USUAL_CONCENTRATION = 20


@dataclass(frozen=True, kw_only=True)
class DefaultSettings(Settings, StartSettings):
    STRUCTURES = ("subjects", "flat")

    preset: str = "default"
    epochs: int | None = None
    learning_rate: float = 0.1
    structure: str = "subjects"

    # The rest are parts of the model, not options.
    usual_epochs: int = 10  # unless a number is given

    # The model
    idf_power: float = 2.0  # of each word's weight
    word_scale: float = 0.15  # the mean of those weights; words come in bursts, so each tells less than a draw would
    kappa: float = 40.0  # of the directions around their leaf's
    main_words: float = 2.0  # the pseudo-count of a document's main topic
    other_words: float = 0.1  # and that of all topics together
    inherited: float = 0.5  # the share of a leaf's words that are its parent's
    background: float = 0.4  # the share of all words that come from no topic
    eta: float = 0.002  # the pseudo-count of each word in a topic
    category_cost: float = 40.0  # nats, for a main leaf outside the category that a codebook gives the document
    weighing_steps: int = 10
    encoder_scale: float = 20.0  # of its first weights

    earlier_model: dict[str, Any] | None = None  # of a run of format 1 or 2: the constants that its inference needs

    def size(self) -> Size:
        """A higher concentration keeps finer leaves."""
        cost = self.leaf_cost * (_USUAL_CONCENTRATION / self.concentration) ** 0.5
        return Size(1 if self.structure == "flat" else 2, self.max_topics, cost)

    def word_knowledge(self) -> str:
        """What the model knows of words beside their counts, by the last part of its name."""
        source = self.document_embeddings or "none"
        return Path(self.embeddings if source == "none" and self.embeddings != "corpus" else source).name
