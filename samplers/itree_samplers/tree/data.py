"""A treebank as the sampler sees it: numbers, and no tags but those being split."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from itree.data.treebank import Treebank, number_values, word_positions
from itree.errors import InputError
from itree.runs.folder import fingerprint
from itree_samplers.tree.events import Events, build_events
from itree_samplers.tree.settings import MAX_FINITE_CLASSES, Settings


@dataclass(frozen=True)
class TrainingData:
    events: Events
    positions: np.ndarray  # the treebank's words that are used
    node: np.ndarray  # the node of each of those
    vocabulary: list[str]
    tags: list[str]  # the names of the sticks; one empty name unless tags are split
    description: dict[str, Any]  # for run.json


def training_data(treebank: Treebank, settings: Settings) -> TrainingData:
    sentences = treebank.sentences if settings.sequence else treebank.trees(settings.skip_invalid)
    positions = word_positions(sentences)
    vocabulary, words = number_values([treebank.words[position] for position in positions])
    tags, tag_of = [""], np.zeros(len(words), np.int32)
    if settings.split_tags:
        filled = treebank.filled_tag_columns()
        if settings.split_tags not in filled:
            remedy = f"use --split-tags {filled[0]}" if filled else "leave out --split-tags"
            raise InputError(f"{sentences[0].file}: the {settings.split_tags.upper()} column is empty; {remedy}")
        column = treebank.tags(settings.split_tags)
        tags, tag_of = number_values([column[position] for position in positions])
    if len(tags) * (settings.classes or 1) > MAX_FINITE_CLASSES:
        raise InputError(
            f"{len(tags):,} tags with {settings.classes or 1:,} classes each pass the limit of {MAX_FINITE_CLASSES:,}; "
            "give fewer --classes or split a coarser column"
        )
    heads = None if settings.sequence else np.array(treebank.heads)[positions]
    lengths = np.array([len(sentence) for sentence in sentences])
    events, node = build_events(words, tag_of, heads, lengths, len(vocabulary), len(tags))
    description = {
        "fingerprint": fingerprint(vocabulary, tags, events.word, events.tag, events.outcome, events.list_start),
        "sentences": len(sentences),
        "words": len(words),
        "skipped_sentences": len(treebank.sentences) - len(sentences),
    }
    return TrainingData(events, positions, node, vocabulary, tags, description)
