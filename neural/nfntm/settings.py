"""The settings that every preset has. They load no torch."""

from dataclasses import dataclass

from itree.errors import check_choice, check_number

MAX_TOPICS = 2000
STRUCTURES = ("attention", "random", "flat")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Each preset extends these with its own, and gives the defaults."""

    preset: str
    epochs: int | None
    batch_size: int = 256
    learning_rate: float
    max_topics: int = 200
    concentration: float = 20.0
    structure: str = "attention"
    embeddings: str = "corpus"
    document_embeddings: str | None = None

    def __post_init__(self) -> None:
        check_choice("structure", self.structure, STRUCTURES)
        check_number("epochs", self.epochs, 1, whole=True)
        check_number("batch_size", self.batch_size, 1, whole=True)
        check_number("max_topics", self.max_topics, 2, MAX_TOPICS, whole=True)
        check_number("learning_rate", self.learning_rate, 1e-9, 10**9)
        check_number("concentration", self.concentration, 1e-3, 10**6)

    def trained_on(self) -> tuple[str, ...]:
        """The scores that a loss term stands in for."""
        return ()

    def unused(self) -> dict[str, str]:
        """The options that this model ignores, and why."""
        return {}
