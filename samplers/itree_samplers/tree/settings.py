"""The Infinite Tree's settings, checked and with their defaults filled in."""

from dataclasses import dataclass
from typing import Any

from itree.errors import check_choice, check_number

CHILDREN = ("independent", "simultaneous", "markov")
EMISSIONS = ("types", "tokens")
# Memory for independent and simultaneous children grows with the square of the class count.
MAX_FINITE_CLASSES = 10_000


@dataclass(frozen=True)
class Settings:
    """The defaults here are `--preset paper`. A concentration that is None is resampled."""

    preset: str = "paper"
    children: str = "markov"
    emissions: str = "tokens"
    split_tags: str | None = None
    classes: int | None = None  # None is the infinite tree
    sequence: bool = False
    rho: float = 0.001
    alpha: float | None = None
    gamma: float | None = None
    zeta: float | None = None
    sweeps: int = 500
    chains: int = 1
    skip_invalid: bool = False

    # The rest are parts of a preset, not options.
    initial_subclasses: int = 4
    samples: int = 1  # late samples kept
    thinning: int = 1  # sweeps between them
    tag_dictionary: bool = False  # with emissions by token, a subclass emits only words seen with its tag
    # These apply when emissions are by type.
    discount: float = 0.8
    class_cost: float = 0.18  # nats a class in the infinite tree, over the square root of the words
    spelling: bool = True
    fold_case: bool = True
    start_temperature: float = 1.8
    overshoot: float = 2.0  # the finite tree's classes at the start, over those wanted; 1 turns merging off

    def __post_init__(self) -> None:
        check_choice("preset", self.preset, ("default", "paper"))
        check_choice("children", self.children, CHILDREN)
        check_choice("emissions", self.emissions, EMISSIONS)
        check_choice("split_tags", self.split_tags, (None, "upos", "xpos"))
        check_number("classes", self.classes, 1, MAX_FINITE_CLASSES, whole=True)
        check_number("sweeps", self.sweeps, 1, whole=True)
        check_number("chains", self.chains, 1, 1000, whole=True)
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


_WORD_CLASSES: dict[str, Any] = {
    "emissions": "types",
    "rho": 0.0001,
    "alpha": 100.0,
    "sweeps": 60,
    "samples": 10,
    "thinning": 2,
}
# What parses best: many subclasses by token, from several chains.
_SPLIT_TAGS: dict[str, Any] = {
    "children": "independent",
    "rho": 0.2,
    "alpha": 30.0,
    "gamma": 5.0,
    "sweeps": 300,
    "chains": 4,
    "samples": 10,
    "thinning": 5,
    "initial_subclasses": 16,
    "tag_dictionary": True,
}


def resolve_settings(**given: Any) -> Settings:
    """Settings from the options that the user gave; None means the preset's value."""
    given = {"preset": "default"} | {name: value for name, value in given.items() if value is not None}
    if given["preset"] == "paper":
        return Settings(**given)
    splitting = "split_tags" in given and given.get("emissions") != "types"
    return Settings(**(_SPLIT_TAGS if splitting else _WORD_CLASSES) | given)
