"""The settings of `--preset paper`."""

from dataclasses import dataclass

from itree.errors import InputError, check_choice
from nfntm.settings import Settings

POSTERIORS = ("sticks", "gaussian")


@dataclass(frozen=True, kw_only=True)
class PaperSettings(Settings):
    preset: str = "paper"
    epochs: int = 100
    learning_rate: float = 0.005
    posterior: str = "sticks"

    # The rest are parts of the model, not options.
    hidden_size: int = 256
    embedding_size: int = 140
    frozen: tuple[str, ...] = ("decoder.words",)  # pretrained; training them lets topics drift towards common words
    embedding_length: float = 3.0  # of a word's vector, about as in GloVe
    topic_spread: float = 0.3  # of the topic embeddings' first values
    second_moment_decay: float = 0.999
    parent_weight: float = 100.0
    warm_up_share: float = 0.2
    temperatures: tuple[float, float] = (5.0, 1e-4)  # the first and the last τ
    gammas: tuple[float, float] = (1.0, 0.5)
    max_rho: float = 1e10
    active_mass: float = 0.95

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("posterior", self.posterior, POSTERIORS)
        if self.embeddings == "random":
            object.__setattr__(self, "frozen", ())
        if self.document_embeddings not in (None, "none"):
            raise InputError("the paper's model reads no embeddings; leave out --preset paper or --document-embeddings")

    def unused(self) -> dict[str, str]:
        causes = dict.fromkeys(["depth", "leaves"], "--preset paper")
        return causes | ({"concentration": "--posterior gaussian"} if self.posterior == "gaussian" else {})
