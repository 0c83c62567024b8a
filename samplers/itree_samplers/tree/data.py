"""A treebank as the sampler sees it: numbers, and no tags but those being split."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from itree.classes.frames import Frames, lemmas_of
from itree.classes.seeds import seed_numbers
from itree.classes.text_classes import TextClasses
from itree.data.items import vectors_of
from itree.data.treebank import Sentence, Treebank, number_values, sentence_starts, word_positions
from itree.errors import InputError
from itree.store.manifest import fingerprint
from itree_samplers.kernels.predictives import add_in_turn
from itree_samplers.tree.emissions.frames import with_frames
from itree_samplers.tree.emissions.items import Emission, Gaussian, Items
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
    vocabulary: list[str]
    frames: Frames | None = None  # that its tokens emit

    def with_seeds(self, seed: np.ndarray) -> "TrainingData":
        """`seed` has a number for each used word, as in `WordTypes`."""
        assert self.word_types
        by_node = np.empty(len(seed), np.uint32)
        by_node[self.node] = seed
        return replace(self, word_types=self.word_types._replace(seed=by_node))


def used_sentences(treebank: Treebank, settings: Settings) -> list[Sentence]:
    sentences = treebank.sentences if settings.sequence else treebank.trees(settings.skip_invalid)
    if settings.split_tags not in (None, *(filled := treebank.filled_tag_columns())):
        remedy = f"use --split-tags {filled[0]}" if filled else "leave out --split-tags"
        raise InputError(f"{sentences[0].file}: the {str(settings.split_tags).upper()} column is empty; {remedy}")
    return sentences


def training_data(
    treebank: Treebank,
    settings: Settings,
    split_tags: list[str] | None = None,
    text: TextClasses | None = None,
    codebook: dict[str, list[str]] | None = None,
    emission: Emission | None = None,
) -> TrainingData:
    """`split_tags` are the treebank's, with any that were inferred. `codebook` has the words of each name."""
    sentences = used_sentences(treebank, settings)
    positions = word_positions(sentences)
    tags, tag_of = [""], np.zeros(len(positions), np.int32)
    if settings.split_tags:
        tags, tag_of = number_values(split_tags or [treebank.tags(settings.split_tags)[at] for at in positions])
    if len(tags) * (per_tag := settings.classes or settings.initial_classes or 1) > MAX_FINITE_CLASSES:
        raise InputError(
            f"{len(tags):,} tags with {per_tag:,} classes each pass the limit of {MAX_FINITE_CLASSES:,}; "
            "give fewer --classes or split a coarser column"
        )
    heads = None if settings.sequence else np.array(treebank.heads)[positions]
    forms, lengths = [treebank.words[position] for position in positions], np.array(list(map(len, sentences)))
    names = [tags[tag] for tag in tag_of.tolist()]
    frames = Frames(treebank, sentences, names, settings.detailed_frames) if settings.has_frames else None
    # What a word takes goes with its lemma. Its form tells more of where it attaches.
    emitted = lemmas_of(treebank, sentences) if frames and frames.selected else forms
    data = _numbered(emitted, lengths, heads, tags, tag_of, settings, text)
    if frames and frames.selected:
        events = with_frames(data.events, data.node, np.array(frames.names), settings.frame_copies)
        marks = {"fingerprint": fingerprint([data.description["fingerprint"], *frames.names])}
        data = replace(data, events=events, description=data.description | marks, frames=frames)
    if settings.emits_vectors and (model := Gaussian() if settings.emissions == "gaussian" else emission):
        items = Items.of(vectors_of(data.vocabulary, sentences[0].file), np.bincount(data.events.word), model)
        data = replace(data, events=data.events._replace(items=items))
        if emission:  # a run stores no code, so it knows the emission again by its probability of the items
            every = np.arange(len(items.values))
            data.description["emission"] = f"{add_in_turn(items, every, 0 * every)[1]:.5e}"
    if codebook:
        data = data.with_seeds(seed_numbers(codebook, fold_case(forms, sentence_starts(sentences))))
        data = replace(data, description=data.description | {"codebook": codebook})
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
    return TrainingData(events, word_types, np.arange(len(forms)), node, tags, description, vocabulary)
