"""A treebank as the sampler sees it: numbers, and no tags but those being split."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from itree.classes.frames import frames_of, lemmas_of, selected_relations
from itree.classes.missing_tags import completed_tags
from itree.classes.text_classes import TextClasses
from itree.data.treebank import Treebank, number_values, word_positions
from itree.errors import InputError
from itree.store.manifest import fingerprint
from itree_samplers.tree.emissions.frames import with_frames
from itree_samplers.tree.emissions.spelling import fold_case, spelling_features
from itree_samplers.tree.emissions.types import WordTypes, build_word_types
from itree_samplers.tree.events import Events, build_events, with_tag_dictionary
from itree_samplers.tree.settings import MAX_FINITE_CLASSES, Settings


@dataclass(frozen=True)
class TrainingData:
    events: Events
    word_types: WordTypes | None  # if emissions are by type
    positions: np.ndarray  # the treebank's words that are used
    node: np.ndarray  # the node of each of those
    tags: list[str]  # the names of the sticks; one empty name unless tags are split
    description: dict[str, Any]  # for run.json


def training_data(
    treebank: Treebank, settings: Settings, split_tags: list[str] | None = None, text: TextClasses | None = None
) -> TrainingData:
    """`split_tags` are those of a finished run, with any that it inferred."""
    sentences = treebank.sentences if settings.sequence else treebank.trees(settings.skip_invalid)
    positions = word_positions(sentences)
    tags, tag_of = [""], np.zeros(len(positions), np.int32)
    if settings.split_tags:
        filled = treebank.filled_tag_columns()
        if settings.split_tags not in filled:
            remedy = f"use --split-tags {filled[0]}" if filled else "leave out --split-tags"
            raise InputError(f"{sentences[0].file}: the {settings.split_tags.upper()} column is empty; {remedy}")
        if split_tags is None and settings.infers_tags:
            split_tags = completed_tags(treebank, sentences, settings.split_tags)
        tags, tag_of = number_values(split_tags or [treebank.tags(settings.split_tags)[at] for at in positions])
    if len(tags) * (per_tag := settings.classes or settings.initial_classes or 1) > MAX_FINITE_CLASSES:
        raise InputError(
            f"{len(tags):,} tags with {per_tag:,} classes each pass the limit of {MAX_FINITE_CLASSES:,}; "
            "give fewer --classes or split a coarser column"
        )
    heads = None if settings.sequence else np.array(treebank.heads)[positions]
    forms, lengths = [treebank.words[position] for position in positions], np.array(list(map(len, sentences)))
    names = [tags[tag] for tag in tag_of.tolist()]
    selected = selected_relations(treebank, sentences, names) if settings.has_frames else {}
    # What a word takes goes with its lemma. Its form tells more of where it attaches.
    data = _numbered(
        lemmas_of(treebank, sentences) if selected else forms, lengths, heads, tags, tag_of, settings, text
    )
    if selected:
        frames = frames_of(treebank, sentences, names, selected)
        events = with_frames(data.events, data.node, np.array(frames), settings.frame_copies)
        marks = {"fingerprint": fingerprint([data.description["fingerprint"], *frames])}
        data = replace(data, events=events, description=data.description | marks)
    skipped = {"skipped_sentences": len(treebank.sentences) - len(sentences)}
    return replace(data, positions=positions, description=data.description | skipped)


def sequence_data(forms: list[str], lengths: np.ndarray, settings: Settings) -> TrainingData:
    """Of plain sentences with these `lengths`."""
    return _numbered(forms, lengths, None, [""], np.zeros(len(forms), np.int32), settings, None)


def _numbered(
    forms: list[str],
    lengths: np.ndarray,
    heads: np.ndarray | None,
    tags: list[str],
    tag_of: np.ndarray,
    settings: Settings,
    text: TextClasses | None,
) -> TrainingData:
    first, by_type = np.isin(np.arange(len(forms)), lengths.cumsum() - lengths), settings.emissions == "types"
    vocabulary, words = number_values(fold_case(forms, first) if by_type and settings.fold_case else forms)
    events, node = build_events(words, tag_of, heads, lengths, len(vocabulary), len(tags))
    if settings.tag_dictionary:
        events = with_tag_dictionary(events)
    description = {
        "fingerprint": fingerprint(vocabulary, tags, events.word, events.tag, events.outcome, events.list_start),
        "sentences": len(lengths),
        "words": len(words),
    }
    word_types = None
    if by_type:
        features, shares = spelling_features(vocabulary, np.bincount(words, ~first) > 0, text)
        word_types = build_word_types(events, features if settings.spelling else features[:, :0], shares, settings)
    return TrainingData(events, word_types, np.arange(len(forms)), node, tags, description)
