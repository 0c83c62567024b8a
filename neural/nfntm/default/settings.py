"""The settings of `--preset default`."""

from dataclasses import dataclass
from pathlib import Path

from itree.errors import check_number
from itree.topics.model.settings import ModelSettings
from nfntm.settings import Settings

_USUAL_HEIGHTS = 4


@dataclass(frozen=True, kw_only=True)
class DefaultSettings(Settings, ModelSettings):
    preset: str = "default"
    epochs: int | None = None
    batch_size: int = 1024
    learning_rate: float = 0.1
    max_topics: int = 300

    # The rest are parts of the method, not options.
    usual_steps: int = 250  # unless a number of epochs is given
    least_steps: int = 25  # of an epoch
    stage_ends: tuple[float, float] = (0.32, 0.84)  # the shares of all steps at which the tree and the words begin
    first_heat: float = 1.5
    pressure: float = 0.5  # the share of a vector's cost that at first falls on its stick, and not on its documents
    hidden_size: int = 256
    encoder_rate: float = 0.03  # multiples of the learning rate
    vector_rate: float = 0.2
    stick_rate: float = 4.0
    attention_rate: float = 1.2
    word_rate: float = 1.0  # of the natural gradient, times a batch's share of the documents, or a tenth

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_model()
        check_number("least_steps", self.least_steps, 1, 10**4, whole=True)

    @property
    def levels(self) -> int | None:
        return 1 if self.structure == "flat" else self.depth

    @property
    def heights(self) -> int:
        """At which two leaves may part: the truncation of the depth."""
        return _USUAL_HEIGHTS if self.levels is None else self.levels - 1

    def unused(self) -> dict[str, str]:
        return dict.fromkeys(["concentration", "max_topics"] if self.leaves else [], "--leaves")

    def word_knowledge(self) -> str:
        """What the model knows of words beside their counts, by the last part of its name."""
        source = self.document_embeddings or "none"
        return Path(self.embeddings if source == "none" and self.embeddings != "corpus" else source).name
