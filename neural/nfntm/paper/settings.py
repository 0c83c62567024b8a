"""The settings of `--preset paper`."""

from dataclasses import dataclass

from itree.errors import InputError
from nfntm.settings import Settings


@dataclass(frozen=True, kw_only=True)
class PaperSettings(Settings):
    POSTERIORS = ("sticks", "gaussian")
    STRUCTURES = ("attention", "random", "flat")

    preset: str = "paper"
    epochs: int = 60
    learning_rate: float = 0.005
    posterior: str = "sticks"
    structure: str = "attention"
    npmi_terms: bool = False

    hidden_size: int = 256
    second_moment_decay: float = 0.999
    parent_weight: float = 100.0
    warm_up_share: float = 0.2
    temperatures: tuple[float, float] = (5.0, 1e-4)  # the first and the last τ
    gammas: tuple[float, float] = (1.0, 0.5)
    max_rho: float = 1e10
    active_mass: float = 0.95

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.npmi_terms:
            raise InputError("the NPMI terms are part of another preset; give --preset default")

    def unused(self) -> dict[str, str]:
        return {"concentration": "--posterior gaussian"} if self.posterior == "gaussian" else {}
