"""The topic samplers' settings, checked and with their defaults filled in."""

from dataclasses import dataclass, replace
from typing import Any

from itree.errors import check_choice, check_number
from itree.topics.start.settings import Size, StartSettings

TOPIC_MODELS = ("nested-hdp", "hlda")
MAX_DEPTH, MAX_INITIAL_TOPICS = 20, 2000


@dataclass(frozen=True, kw_only=True)
class Settings(StartSettings):
    """The defaults here are the nested HDP's. A concentration of None is resampled."""

    model: str = "nested-hdp"
    depth: int = 2
    sweeps: int = 40
    eta: float = 0.0  # 0 until the vocabulary is known
    alpha: float | None = None
    gamma: float | None = None
    initial_topics: int | None = None

    # The rest are parts of the models, not options.
    concentration_prior: tuple[float, float] = (1.0, 0.1)  # the shape and rate of a Gamma
    # A sample always holds passing topics of a few tokens. The forest leaves out the smallest, up to these shares of
    # the tokens in all and for each.
    left_out_in_all: float = 0.01
    left_out_each: float = 0.003

    # hLDA's start
    first_children: int = 64  # where the first paths' sticks are cut
    first_noise: float = 0.3  # on the log frequencies by which words start near the root

    # The nested HDP
    kappa: float = 20.0  # how alike documents are in the share of their walks that stops at a node
    least_stop: float = 0.2  # without a floor, parents give up their words and the forest goes flat
    least_background: float = 0.2
    least_tables: float = 100.0  # a small corpus is offered new nodes as if it had so many
    proposals: int = 5  # of moves that change the forest, at a time
    tokens_a_round: int = 30_000  # a corpus n times as long has those before every n-th sweep, as they are dear
    most_moved_tokens: int = 2_000_000  # a longer corpus has no moves but Gibbs's
    most_leaves: int = 200  # at the start
    rising_share: float = 0.4  # of the first tokens at a node, that go on up to its parent
    # Its documents' weights
    centre_share: float = 0.6  # pseudo-counts for each of a document's words, at the leaves that it lies nearest
    least_centre_words: float = 6.0
    centre_sharpness: float = 50.0

    def __post_init__(self) -> None:
        check_choice("model", self.model, TOPIC_MODELS)
        check_number("depth", self.depth, 1, MAX_DEPTH, whole=True)
        check_number("initial_topics", self.initial_topics, 1, MAX_INITIAL_TOPICS, whole=True)
        check_number("sweeps", self.sweeps, 1, whole=True)
        for name in ("alpha", "gamma"):
            check_number(name, getattr(self, name), 1e-6, 10**6)

    def size(self) -> Size:
        return Size(self.depth, self.most_leaves, self.leaf_cost, self.initial_topics)

    def trained_on(self) -> tuple[str, ...]:
        """No move aims at a score."""
        return ()

    def unused(self) -> dict[str, str]:
        """The options that this model ignores, and why."""
        one_topic = self.model == "hlda" and self.depth == 1
        causes = dict.fromkeys(["alpha", "gamma"] * one_topic, "hLDA at --depth 1, which has one topic")
        return causes | dict.fromkeys(["initial_topics", "document_embeddings"] if self.model == "hlda" else [], "hLDA")


_HLDA: dict[str, Any] = {"depth": 3, "sweeps": 400, "eta": 0.1, "left_out_in_all": 0.05}


def resolve_settings(vocabulary_size: int, mean_length: float = 100, **given: Any) -> Settings:
    """Settings from the options that the user gave.

    Unless η is given, it is hLDA's usual 0.1, or gives a forest's topic at most 1,000 pseudo-counts in all, and fewer
    if documents are short, as their subjects are narrow.
    """
    check_number("eta", given.get("eta"), 1e-6, 10**6)
    if given.get("model") == "hlda":
        return replace(Settings(**_HLDA | given), document_embeddings="none")
    settings = Settings(**given)
    alpha = settings.alpha or (0.01 if settings.depth > 1 else None)
    return replace(settings, eta=settings.eta or min(0.5, 1000 / vocabulary_size, (mean_length / 25) ** 2), alpha=alpha)
