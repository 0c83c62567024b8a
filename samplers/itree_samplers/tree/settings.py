"""The Infinite Tree's settings, checked and with their defaults filled in."""

from dataclasses import dataclass
from typing import Any

from itree.errors import check_choice, check_number

CHILDREN = ("independent", "simultaneous", "markov")
# Memory for independent and simultaneous children grows with the square of the class count.
MAX_FINITE_CLASSES = 10_000


@dataclass(frozen=True)
class Settings:
    """A concentration that is None is resampled. `classes` None is the infinite tree."""

    preset: str = "paper"
    children: str = "markov"
    split_tags: str | None = None
    classes: int | None = None
    sequence: bool = False
    rho: float = 0.001
    alpha: float | None = None
    gamma: float | None = None
    zeta: float | None = None
    sweeps: int = 500
    skip_invalid: bool = False

    def __post_init__(self) -> None:
        check_choice("preset", self.preset, ("default", "paper"))
        check_choice("children", self.children, CHILDREN)
        check_choice("split_tags", self.split_tags, (None, "upos", "xpos"))
        check_number("classes", self.classes, 1, MAX_FINITE_CLASSES, whole=True)
        check_number("sweeps", self.sweeps, 1, whole=True)
        for name in ("rho", "alpha", "gamma", "zeta"):
            check_number(name, getattr(self, name), 1e-9, 10**9)

    @property
    def family(self) -> str:
        """The kind of children in effect. In a sequence a word has one child, so the kinds coincide."""
        return "independent" if self.sequence else self.children

    @property
    def concentrations(self) -> list[str]:
        """Those that this model has."""
        return ["alpha"] + ["gamma"] * (self.classes is None) + ["zeta"] * (self.family == "simultaneous")


def resolve_settings(**given: Any) -> Settings:
    """Settings from the options that the user gave; None means the preset's value."""
    return Settings(**{name: value for name, value in given.items() if value is not None})
