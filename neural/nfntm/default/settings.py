"""The settings of `--preset default`."""

from dataclasses import dataclass
from typing import Any

from nfntm.settings import Settings

DEPTH = 4  # at most: runs of format 1 reach it, and others have a level for each of the `resolutions`, and leaves


@dataclass(frozen=True, kw_only=True)
class DefaultSettings(Settings):
    STRUCTURES = ("attention", "subjects", "flat")

    preset: str = "default"
    epochs: int | None = None
    learning_rate: float = 0.02
    structure: str = "attention"
    npmi_terms: bool = True
    epoch_documents: int | None = 50_000

    # The network
    hidden_size: int = 128
    second_moment_decay: float = 0.99
    idf_power: float = 0.75
    background: float = 0.2  # its share of every document
    cross_predict: bool = True  # the posterior reads half of a document
    refinements: int = 3  # of a posterior, in training
    inference_refinements: int = 20
    alpha: float = 2.0  # the first concentration of a document's sticks around the corpus's
    passed_shares: tuple[float, float] = (0.25, 0.7)  # bound the share of a topic's weight that goes to its parent
    clustered_start: bool = True
    centre_length: float = 5.0  # word vectors have length about 1, so a new topic favours its words by a few nats

    # Documents' embeddings
    embedding_components: int = 64
    embedding_concentration: float = 20.0  # κ
    embedding_length: float = 1.0  # an embedding counts as this many mean documents' words
    embedding_cost: float = 0.5  # of each of its components, as a share of the cost of a topic's other dimensions
    embedding_likeness: float = 0.5  # the share of two topics' correlation that is the cosine of their centres

    # The regularisers
    top_words: int = 25
    overlap_weight: float = 0.1
    generality_weight: float = 1.0
    generality_margin: float = 0.03
    coherence_weight: float = 0.1
    edge_weight: float = 0.5

    # The schedule. Decisions are taken after each round: the fewest epochs that make `round_steps` optimiser steps.
    round_steps: int = 21
    least_batches: int = 7  # an epoch; a small corpus has smaller batches
    # Fitting and shaping have converged when a round lowers the loss by less than these shares of what topics explain.
    fit_tolerance: float = 0.025
    shape_tolerance: float = 0.005
    least_rounds: int = 4  # of fitting and of shaping
    link_rounds: int = 6
    settling_rates: tuple[float, ...] = (0.6, 0.3, 0.1)  # shares of the learning rate, a round each
    # With a given number of epochs, the first four phases end by these shares of it, and rounds shorten to fit.
    deadlines: tuple[float, ...] = (0.2, 0.55, 0.75, 0.9)
    usual_rounds: int = 30

    # The number of topics
    held_out_share: float = 0.2
    most_held_out: int = 60_000  # distinct words, summed over documents
    least_held_out: int = 10  # distinct documents; with fewer, none is held out, and the others judge
    topic_cost: float = 13.0  # nats a topic, for each of its dimensions and each log word, times the concentration
    most_cost_a_word: float = 1 / 30  # likewise times the concentration
    most_removed: float = 0.3  # the share of the topics that one round may remove
    quiet_share: float = 0.03  # a round that removes no more is quiet
    birth_share: float = 0.15  # of the topics, proposed at a time
    most_births: int = 3  # times
    birth_rounds: int = 2  # of training, before new topics are judged
    # Topics that are more alike than this always merge. Twins can profit from the split by word type alone:
    # a word that was read cannot be among those to predict.
    twins: float = 0.85

    # The forest
    least_correlation: float = 0.18  # unrelated topics correlate by up to this through words that they happen to share
    # Below this correlation, two topics must also have `least_overlap` of their words in common, for a parent to hold.
    sure_correlation: float = 0.4
    least_overlap: float = 0.12
    resolutions: tuple[float, ...] = (1.0, 1.0)  # of the modularity, for each tier of parents from the top
    start_weight: float = 2.0  # of the clustering in attention's first scores
    last_temperature: float = 0.3

    def for_corpus(self) -> dict[str, Any]:
        """A short text has few words to spare for its ancestors, and an embedding tells more of it than they do."""
        source = self.document_embeddings or ("corpus" if self.short_texts else None)
        defaults: dict[str, Any] = {"document_embeddings": source}
        if self.short_texts:
            defaults["passed_shares"] = 0.15, 0.4
        if source == "corpus":  # its directions tell topics apart, and not how alike they are
            defaults["embedding_likeness"] = 0.0
        elif self.short_texts and source != "none":
            defaults["resolutions"] = 2.0, 1.0
        return defaults

    def trained_on(self) -> tuple[str, ...]:
        return ("tu", "child_more_specific", *("npmi", "clnpmi") * self.npmi_terms)
