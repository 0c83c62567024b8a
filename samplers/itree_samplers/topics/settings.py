"""The topic samplers' settings, checked and with their defaults filled in."""

from dataclasses import dataclass

from itree.errors import check_number
from itree.topics.model.settings import MAX_DEPTH, ModelSettings

MAX_INITIAL_TOPICS = 2000


@dataclass(frozen=True, kw_only=True)
class NestedSettings(ModelSettings):
    model: str = "nested-hdp"
    sweeps: int = 50
    initial_topics: int | None = None

    # The rest are parts of the method, not options.
    burn_in_share: float = 0.6
    longest_burn_in: int = 200
    word_sweeps: int = 20  # of burn-in, and as many that count
    most_word_documents: int = 100_000

    def __post_init__(self) -> None:
        self.check_model()
        check_number("initial_topics", self.initial_topics, 1, MAX_INITIAL_TOPICS, whole=True)
        check_number("word_sweeps", self.word_sweeps, 1, 10**4, whole=True)
        check_number("most_word_documents", self.most_word_documents, 1, whole=True)
        check_number("sweeps", self.sweeps, 1, whole=True)

    def trained_on(self) -> tuple[str, ...]:
        """No move aims at a score."""
        return ()

    def unused(self) -> dict[str, str]:
        """The options that this model ignores, and why."""
        return {"concentration": "--leaves"} if self.leaves else {}


@dataclass(frozen=True, kw_only=True)
class HLDASettings:
    """A concentration of None is resampled."""

    model: str = "hlda"
    depth: int = 3
    sweeps: int = 400
    eta: float = 0.1
    alpha: float | None = None
    gamma: float | None = None

    # The rest are parts of the model, not options.
    concentration_prior: tuple[float, float] = (1.0, 0.1)  # the shape and rate of a Gamma
    # A sample always holds passing topics of a few tokens. The forest leaves out the smallest, up to these shares of
    # the tokens in all and for each.
    left_out_in_all: float = 0.05
    left_out_each: float = 0.003
    first_children: int = 64  # where the first paths' sticks are cut
    first_noise: float = 0.3  # on the log frequencies by which words start near the root

    def __post_init__(self) -> None:
        check_number("depth", self.depth, 1, MAX_DEPTH, whole=True)
        check_number("sweeps", self.sweeps, 1, whole=True)
        for name in ("alpha", "gamma", "eta"):
            check_number(name, getattr(self, name), 1e-6, 10**6)

    def trained_on(self) -> tuple[str, ...]:
        return ()

    def unused(self) -> dict[str, str]:
        causes = dict.fromkeys(["alpha", "gamma"] * (self.depth == 1), "hLDA at --depth 1, which has one topic")
        others = "initial_topics", "leaves", "concentration", "document_embeddings", "threads", "shards"
        return causes | dict.fromkeys(others, "hLDA")


TOPIC_MODELS = (NestedSettings.model, HLDASettings.model)
