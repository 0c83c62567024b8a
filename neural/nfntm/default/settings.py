"""The settings of `--preset default`."""

from dataclasses import dataclass

from nfntm.settings import Settings


@dataclass(frozen=True, kw_only=True)
class DefaultSettings(Settings):
    POSTERIORS = ("refined",)
    STRUCTURES = ("subjects", "flat")

    preset: str = "default"
    epochs: int | None = None
    learning_rate: float = 0.02
    posterior: str = "refined"
    structure: str = "subjects"
    npmi_terms: bool = True

    # The network
    hidden_size: int = 128
    second_moment_decay: float = 0.99
    idf_power: float = 0.75
    background: float = 0.2  # its share of every document
    cross_predict: bool = True
    refinements: int = 3
    pseudo_count: float = 0.05  # a topic
    inheritance: float = 0.3  # the share of a topic's weight that goes to its ancestors
    clustered_start: bool = True
    centre_length: float = 5.0  # word vectors have length about 1, so a new topic favours its words by a few nats

    # The regularisers
    top_words: int = 40
    overlap_weight: float = 0.1
    generality_weight: float = 1.0
    generality_margin: float = 0.03
    coherence_weight: float = 0.1
    edge_weight: float = 0.5

    # The schedule. Decisions are taken after each round: the fewest epochs that make `round_steps` optimiser steps.
    round_steps: int = 21
    # Fitting and shaping have converged when a round lowers the loss by less than these shares of what topics explain.
    fit_tolerance: float = 0.025
    shape_tolerance: float = 0.005
    least_rounds: int = 4  # of fitting, and of shaping, whose terms are ramped in over them
    quiet_share: float = 0.02  # merging ends when `quiet_rounds` in a row each remove no more
    quiet_rounds: int = 2
    settling_rates: tuple[float, ...] = (0.6, 0.3, 0.1)  # shares of the learning rate, a round each
    # With a given number of epochs, the first three phases end by these shares of it, and rounds shorten to fit.
    deadlines: tuple[float, ...] = (0.3, 0.65, 0.85)
    usual_rounds: int = 30

    # Merging
    price_times_concentration: float = 1 / 15  # so by default a topic must earn 1/300 of what all topics explain
    # Learning one document by heart earns about 2 nats over the number of documents. A topic must be worth two such.
    least_price_times_documents: float = 4.0
    most_merged: float = 0.3  # the share of the topics that one round may remove
    # Topics that are more alike than this merge at any price. Twins can profit from the split by word type alone:
    # a word that was read cannot be among those to predict.
    twins: float = 0.85

    # Linking
    least_correlation: float = 0.18  # unrelated topics correlate by up to this through words that they happen to share
    resolution: float = 1.3  # of the modularity; higher gives more subjects
    max_depth: int = 4
