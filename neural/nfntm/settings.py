"""The settings that every preset has. They load no torch."""

from dataclasses import dataclass
from typing import Any, ClassVar

from itree.errors import check_number

MAX_TOPICS = 2000


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Each preset extends these with its own, and gives the defaults."""

    STRUCTURES: ClassVar[tuple[str, ...]]

    preset: str
    epochs: int | None  # None trains until the schedule has converged
    batch_size: int = 256
    learning_rate: float
    max_topics: int = 200
    concentration: float = 20.0
    structure: str
    embeddings: str = "corpus"
    document_embeddings: str | None = None
    npmi_terms: bool
    short_texts: bool = False  # as the corpus is

    # The rest are parts of a preset, not options.
    hidden_size: int
    embedding_size: int = 100  # unless the embeddings have a size of their own
    second_moment_decay: float  # Adam's
    epoch_documents: int | None = None  # at most; a larger corpus is sampled
    frozen: tuple[str, ...] = ()  # the parameters whose names start so are not trained

    def __post_init__(self) -> None:
        check_number("epochs", self.epochs, 1, whole=True)
        check_number("batch_size", self.batch_size, 1, whole=True)
        check_number("max_topics", self.max_topics, 2, MAX_TOPICS, whole=True)
        check_number("learning_rate", self.learning_rate, 1e-9, 10**9)
        check_number("concentration", self.concentration, 1e-3, 10**6)

    def for_corpus(self) -> dict[str, Any]:
        """The defaults that follow the corpus."""
        return {}

    def trained_on(self) -> tuple[str, ...]:
        """The scores that a loss term stands in for."""
        return ()

    def unused(self) -> dict[str, str]:
        """The options that this model ignores, and why."""
        return {}
