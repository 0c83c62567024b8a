"""nFNTM's settings, checked and with their defaults filled in."""

from dataclasses import dataclass

from itree.errors import check_choice, check_number

POSTERIORS = ("sticks", "gaussian")
STRUCTURES = ("attention", "random", "flat")
MAX_TOPICS = 2000


@dataclass(frozen=True)
class Settings:
    preset: str = "default"
    epochs: int = 60
    batch_size: int = 256
    learning_rate: float = 0.005
    max_topics: int = 200
    concentration: float = 20.0
    posterior: str = "sticks"
    structure: str = "attention"
    embeddings: str = "corpus"

    def __post_init__(self) -> None:
        check_choice("preset", self.preset, ("default", "paper"))
        check_choice("posterior", self.posterior, POSTERIORS)
        check_choice("structure", self.structure, STRUCTURES)
        check_number("epochs", self.epochs, 1, whole=True)
        check_number("batch_size", self.batch_size, 1, whole=True)
        check_number("max_topics", self.max_topics, 2, MAX_TOPICS, whole=True)
        check_number("learning_rate", self.learning_rate, 1e-9, 10**9)
        check_number("concentration", self.concentration, 1e-3, 10**6)
