"""The topic samplers' settings, checked and with their defaults filled in."""

from dataclasses import dataclass, replace
from typing import Any

from itree.errors import check_choice, check_number

MODELS = ("nested-hdp", "hlda")
MAX_DEPTH = 20


@dataclass(frozen=True)
class Settings:
    """A concentration of None is resampled."""

    model: str = "nested-hdp"
    depth: int = 3
    sweeps: int = 400
    eta: float = 0.0  # 0 until the vocabulary is known
    alpha: float | None = None
    gamma: float | None = None

    # The rest are parts of the nested HDP, not options.
    kappa: float = 20.0  # how alike documents are in the share of their walks that stops at a node
    least_stop: float = 0.55  # without a floor, parents give up their words and the forest goes flat
    least_background: float = 0.25

    def __post_init__(self) -> None:
        check_choice("model", self.model, MODELS)
        check_number("depth", self.depth, 1, MAX_DEPTH, whole=True)
        check_number("sweeps", self.sweeps, 1, whole=True)
        for name in ("alpha", "gamma"):
            check_number(name, getattr(self, name), 1e-6, 10**6)

    def for_vocabulary(self, size: int) -> "Settings":
        """Unless η was given, it is hLDA's usual 0.1, or gives a forest's topic at most 1,000 pseudo-counts in all."""
        return replace(self, eta=self.eta or (0.1 if self.model == "hlda" else min(0.5, 1000 / size)))


def resolve_settings(**given: Any) -> Settings:
    """Settings from the options that the user gave."""
    check_number("eta", given.get("eta"), 1e-6, 10**6)
    settings = Settings(**given)
    # Resampled, a forest's α falls to about 0.05, and each document keeps to one branch.
    return (
        replace(settings, alpha=settings.alpha or 1.0)
        if settings.model == "nested-hdp" and settings.depth > 1
        else settings
    )
