"""nFNTM's settings, checked and with their defaults filled in."""

from dataclasses import dataclass
from typing import Any

from itree.errors import InputError, check_choice, check_number

POSTERIORS = ("sticks", "gaussian", "refined")
STRUCTURES = ("attention", "random", "flat", "subjects")
MAX_TOPICS = 2000


@dataclass(frozen=True)
class Settings:
    """The defaults here are `--preset default`."""

    preset: str = "default"
    epochs: int | None = None  # None trains until the schedule has converged
    batch_size: int = 256
    learning_rate: float = 0.02
    max_topics: int = 200
    concentration: float = 20.0
    posterior: str = "refined"
    structure: str = "subjects"
    embeddings: str = "corpus"
    npmi_terms: bool = True

    # The rest are parts of a preset, not options.
    hidden_size: int = 128
    second_moment_decay: float = 0.99  # Adam's
    idf_power: float = 0.75
    background: float = 0.2  # its share of every document
    cross_predict: bool = True
    clustered_start: bool = True
    refinements: int = 3
    inheritance: float = 0.3  # the share of a topic's weight that goes to its ancestors
    overlap_weight: float = 0.1
    generality_weight: float = 1.0

    def __post_init__(self) -> None:
        check_choice("preset", self.preset, ("default", "paper"))
        check_choice("posterior", self.posterior, POSTERIORS)
        check_choice("structure", self.structure, STRUCTURES)
        check_number("epochs", self.epochs, 1, whole=True)
        check_number("batch_size", self.batch_size, 1, whole=True)
        check_number("max_topics", self.max_topics, 2, MAX_TOPICS, whole=True)
        check_number("learning_rate", self.learning_rate, 1e-9, 10**9)
        check_number("concentration", self.concentration, 1e-3, 10**6)
        for name, value in (("posterior", self.posterior), ("structure", self.structure)):
            owner = "default" if value in ("refined", "subjects") else "paper"
            if value != "flat" and owner != self.preset:
                raise InputError(f"{name} {value} is part of another preset; give --preset {owner}")


_PAPER: dict[str, Any] = {
    "epochs": 60,
    "learning_rate": 0.005,
    "posterior": "sticks",
    "structure": "attention",
    "npmi_terms": False,
    "hidden_size": 256,
    "second_moment_decay": 0.999,
    "idf_power": 0.0,
    "background": 0.0,
    "cross_predict": False,
    "clustered_start": False,
}


def resolve_settings(**given: Any) -> Settings:
    """Settings from the options that the user gave; None means the preset's value."""
    given = {name: value for name, value in given.items() if value is not None}
    if given.get("preset") != "paper":
        return Settings(**given)
    if given.get("npmi_terms"):
        raise InputError("the NPMI terms are part of another preset; give --preset default")
    return Settings(**_PAPER | given)
