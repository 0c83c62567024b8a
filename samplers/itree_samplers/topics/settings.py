"""The topic samplers' settings, checked and with their defaults filled in."""

from dataclasses import dataclass, replace
from typing import Any

from itree.errors import check_choice, check_number

TOPIC_MODELS = ("nested-hdp", "hlda")
MAX_DEPTH, MAX_INITIAL_TOPICS = 20, 2000

# A short text has one subject, and few words to spare for its ancestors.
_SHORT_TEXTS: dict[str, Any] = {
    "alpha": 0.1,
    "least_stop": 0.1,
    "least_background": 0.1,
    "rising_share": 0.15,
    "least_correlation": 0.1,
    "resolution": 1.5,
    "clustered_documents": True,
}


@dataclass(frozen=True)
class Settings:
    """A concentration of None is resampled."""

    model: str = "nested-hdp"
    depth: int = 3
    sweeps: int = 400
    eta: float = 0.0  # 0 until the vocabulary is known
    alpha: float | None = None
    gamma: float | None = None
    initial_topics: int | None = None
    short_texts: bool = False  # as the corpus is

    # The rest are parts of the models, not options.
    concentration_prior: tuple[float, float] = (1.0, 0.1)  # the shape and rate of a Gamma
    # A sample always holds passing topics of a few tokens. The forest leaves out the smallest, up to these shares of
    # the tokens in all and for each.
    left_out_in_all: float = 0.05
    left_out_each: float = 0.003

    # hLDA's start
    first_children: int = 64  # where the first paths' sticks are cut
    first_noise: float = 0.3  # on the log frequencies by which words start near the root

    # The nested HDP
    kappa: float = 20.0  # how alike documents are in the share of their walks that stops at a node
    least_stop: float = 0.55  # without a floor, parents give up their words and the forest goes flat
    least_background: float = 0.25
    least_tables: float = 100.0  # a small corpus is offered new nodes as if it had so many
    proposals: int = 5  # of moves that change the forest, at a time
    tokens_a_round: int = 30_000  # a corpus n times as long has those before every n-th sweep, as they are dear

    # Its search
    burn_in_share: float = 0.75  # of the total that the run starts with
    longest_burn_in: int = 300
    clustered_documents: bool = False  # the start gives all of a document's tokens one topic, that of its cluster
    searched_tokens: int = 2_000_000  # a longer corpus is searched on a sample, and has no moves but Gibbs's
    search_topics: int = 150  # at most, before merging starts
    tokens_a_topic: int = 200  # at least, by then
    merge_rounds: int = 30  # the burn-in over this is the number of sweeps between rounds of merging
    choice_weight: float = 0.6  # of documents' choices in a merge; at 1, siblings merge for the words that they share
    least_correlation: float = 0.18  # unrelated topics correlate by up to this through words that they happen to share
    resolution: float = 1.0  # of the modularity; higher gives more subjects
    rising_share: float = 0.4  # of the tokens at a node, that start at its new parent

    def __post_init__(self) -> None:
        check_choice("model", self.model, TOPIC_MODELS)
        check_number("depth", self.depth, 1, MAX_DEPTH, whole=True)
        check_number("initial_topics", self.initial_topics, 1, MAX_INITIAL_TOPICS, whole=True)
        check_number("sweeps", self.sweeps, 1, whole=True)
        for name in ("alpha", "gamma"):
            check_number(name, getattr(self, name), 1e-6, 10**6)

    def trained_on(self) -> tuple[str, ...]:
        """The scores that its search aims at."""
        return ("child_more_specific",) if self.model == "nested-hdp" else ()

    def unused(self) -> dict[str, str]:
        """The options that this model ignores, and why."""
        one_topic = self.model == "hlda" and self.depth == 1
        causes = dict.fromkeys(["alpha", "gamma"] * one_topic, "hLDA at --depth 1, which has one topic")
        return causes | dict.fromkeys(["initial_topics"] * (self.model == "hlda"), "hLDA")


def resolve_settings(vocabulary_size: int, mean_length: float = 100, **given: Any) -> Settings:
    """Settings from the options that the user gave.

    Unless η is given, it is hLDA's usual 0.1, or gives a forest's topic at most 1,000 pseudo-counts in all, and fewer
    if documents are short, as their subjects are narrow.
    """
    check_number("eta", given.get("eta"), 1e-6, 10**6)
    settings = Settings(**given)
    if settings.model == "hlda":
        return replace(settings, eta=settings.eta or 0.1)
    if settings.short_texts:
        settings = Settings(**_SHORT_TEXTS | given)
    # Resampled, a forest's α falls to about 0.05, and each document keeps to one branch.
    alpha = settings.alpha or (1.0 if settings.depth > 1 else None)
    return replace(settings, eta=settings.eta or min(0.5, 1000 / vocabulary_size, (mean_length / 25) ** 2), alpha=alpha)
