"""The Infinite Tree's settings, checked and with their defaults filled in."""

from dataclasses import dataclass
from typing import Any

from itree.errors import check_choice, check_number
from itree_samplers.tree import CHILDREN_NAMES, EMISSIONS
from itree_samplers.tree.children import find_children
from itree_samplers.tree.children.kind import Children

CUSTOM = "custom"  # how run.json records a user's `Emission`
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
    items: bool = False  # whether the data are symbols or vectors, and no words
    skip_invalid: bool = False
    initial_classes: int | None = None  # a tag
    class_cost: float = 0.18  # nats a class in the infinite tree by type, over the square root of the words

    # The rest are parts of a preset, not options.
    concentration_prior: tuple[float, float] = (1.0, 0.1)  # the shape and rate of a Gamma
    initial_concentration: float = 10.0
    initial_subclasses: int = 4
    proposals: int = 0  # of a split or a merge, before each sweep of the infinite tree
    samples: int = 1  # late samples kept
    thinning: int = 1  # sweeps between them
    infers_tags: bool = True  # a split tag of `_` is unknown, and is predicted before the first sweep
    completes_trees: bool = True  # so is a head of `_`, in a sentence that has some
    samples_tags: bool = True  # the model by type samples a missing tag, with the given ones observed
    tag_dictionary: bool = False  # with emissions by token, a subclass emits only words seen with its tag
    frame_copies: int = 0  # how often a token emits its frame, under simultaneous children
    detailed_frames: bool = True  # with subtypes and markers; and subclasses that have the same one frame are joined
    text_classes: tuple[int, ...] = (48, 100, 200, 400)  # of the sequence models that label any plain text
    text_sweeps: int = 30
    # These apply when emissions are by type.
    discount: float = 0.8
    senses: int = 1  # the most classes that a word has
    sense_cost: float = 0.12  # nats for each beyond the first, over the square root of the words
    token_cost: float = 0.03  # and for each token of its word
    sense_power: float = 0.85  # tempers a token's choice among its word's senses
    fewest_tokens: int = 10  # of a word that has several
    spelling: bool = True
    spelling_concentration: float = 5.0  # the total of each feature's Dirichlet prior
    fold_case: bool = True
    burn_in_share: float = 0.7  # of the total that the run starts with
    longest_burn_in: int = 42
    finite_merging: tuple[float, float] = (0.3, 0.8)  # its start and end, as shares of the burn-in
    infinite_merging: tuple[float, float] = (0.25, 0.55)
    merging_slack: float = 0.6  # the nats that a greedy merge may lose, over the square root of the words
    overshoot: float = 2.0  # the finite tree's classes at the start, over those wanted; 1 turns merging off

    def __post_init__(self) -> None:
        check_choice("preset", self.preset, ("default", "paper"))
        check_choice("children", self.children, CHILDREN_NAMES)
        check_choice("emissions", self.emissions, (*EMISSIONS, *[CUSTOM] * (self.emissions == CUSTOM)))
        check_choice("split_tags", self.split_tags, (None, "upos", "xpos"))
        check_number("classes", self.classes, 1, MAX_FINITE_CLASSES, whole=True)
        check_number("initial_classes", self.initial_classes, 1, MAX_FINITE_CLASSES, whole=True)
        check_number("class_cost", self.class_cost, 0, 1000)
        check_number("sweeps", self.sweeps, 1, whole=True)
        for name, least in {
            "chains": 1,
            "samples": 1,
            "thinning": 1,
            "senses": 1,
            "proposals": 0,
            "frame_copies": 0,
        }.items():
            check_number(name, getattr(self, name), least, 1000, whole=True)
        check_number("fewest_tokens", self.fewest_tokens, 2, whole=True)
        check_number("discount", self.discount, 1e-9, 1 - 1e-9)
        for name in ("rho", "alpha", "gamma", "zeta", "spelling_concentration"):
            check_number(name, getattr(self, name), 1e-9, 10**9)

    @property
    def kind(self) -> Children:
        """The kind of children in effect."""
        return find_children(self.children, self.sequence)

    @property
    def emits_vectors(self) -> bool:
        return self.emissions not in ("types", "tokens")

    @property
    def is_blocked(self) -> bool:
        """Whether whole trees are drawn too. For words that is slower, as their counts are sparse."""
        is_plain = self.kind.name == "independent" and not self.split_tags and self.emissions in ("tokens", "gaussian")
        return self.items and is_plain and self.preset != "paper"

    @property
    def burns_in_as(self) -> str | None:
        """The paper's chain has its own kind of children from the start."""
        return None if self.preset == "paper" else self.kind.burns_in_as

    @property
    def has_frames(self) -> bool:
        return bool(self.frame_copies and self.split_tags and self.emissions == "tokens" and self.kind.emits_frames)

    @property
    def concentrations(self) -> list[str]:
        """Those that this model has."""
        return ["alpha", *["gamma"] * (self.classes is None), *self.kind.concentrations]

    def unused(self) -> dict[str, str]:
        """The options that this model ignores, and why."""
        causes: dict[str, str] = {}
        if self.classes:
            causes |= dict.fromkeys(["gamma", "initial_classes", "class_cost"], "a fixed number of --classes")
        elif self.emissions != "types":
            causes["class_cost"] = "a class for each token"
        if self.emits_vectors:
            causes["rho"] = f"{self.emissions} emissions"
        if "zeta" not in self.concentrations:
            causes["zeta"] = "--sequence" if self.sequence else f"{self.children} children"
        if self.sequence:
            causes |= dict.fromkeys(["children", *["skip_invalid"] * self.skip_invalid], "--sequence")
        return causes


_WORD_CLASSES: dict[str, Any] = {
    "emissions": "types",
    "rho": 0.0001,
    "alpha": 100.0,
    "sweeps": 60,
    "proposals": 25,
    "senses": 3,
    "chains": 4,
    "samples": 10,
    "thinning": 2,
}
_BY_TOKEN: dict[str, Any] = _WORD_CLASSES | {
    "emissions": "tokens",
    "rho": 0.02,
    "sweeps": 300,
    "proposals": 5,
    "thinning": 5,
}
# The plain HDP, for data that are no language.
_ITEMS: dict[str, Any] = {
    "items": True,
    "children": "independent",
    "rho": 0.2,
    "sweeps": 300,
    "proposals": 3,
    "chains": 4,
    "samples": 10,
    "thinning": 5,
}
# What parses best: many subclasses by token, from several chains.
_SPLIT_TAGS: dict[str, Any] = {
    "children": "independent",
    "rho": 0.2,
    "alpha": 30.0,
    "gamma": 5.0,
    "sweeps": 200,
    "longest_burn_in": 140,
    "proposals": 1,
    "chains": 8,
    "samples": 10,
    "thinning": 5,
    "initial_subclasses": 16,
    "tag_dictionary": True,
    "frame_copies": 2,
}


def resolve_settings(**given: Any) -> Settings:
    """Settings from the options that the user gave; None means the preset's value."""
    given = {"preset": "default"} | {name: value for name, value in given.items() if value is not None}
    if not isinstance(emissions := given.get("emissions", ""), str):
        given["emissions"] = CUSTOM if hasattr(emissions, "log_predictive") else emissions
    if given.get("emissions") in ("gaussian", CUSTOM):
        given["items"] = True
    if given["preset"] == "paper":
        return Settings(**given)
    if given.get("items") and given.get("emissions") != "types":
        return Settings(**(_ITEMS | given))
    by_token = given.get("emissions", "tokens" if "split_tags" in given else "types") == "tokens"
    return Settings(**((_SPLIT_TAGS if "split_tags" in given else _BY_TOKEN) if by_token else _WORD_CLASSES) | given)
