"""Learns from plain text: finite sequence models give each of its words a class, at four levels of detail."""

import logging
from collections import Counter

import numpy as np
from joblib import Parallel, cpu_count, delayed

from itree.classes.text_classes import TextClasses
from itree.data.treebank import Treebank, number_values
from itree_samplers.tree.data import sequence_data
from itree_samplers.tree.engine import late_samples
from itree_samplers.tree.settings import Settings, resolve_settings

_FEWEST_TYPES_A_CLASS = 8


def learn_text_classes(
    text: list[list[str]], treebank: Treebank, settings: Settings, seed: int, workers: int | None
) -> TextClasses:
    """The treebank's own words count as text too.

    A word that occurs once gets no class. In training it then looks as an unseen word will.
    """
    sentences = [*(treebank.words[each.start : each.stop] for each in treebank.sentences), *text]
    forms = [word for sentence in sentences for word in sentence]
    counts, lengths = Counter(forms), np.array(list(map(len, sentences)))
    sizes = [max(min(size, len(counts) // _FEWEST_TYPES_A_CLASS), 2) for size in settings.text_classes]
    models = [resolve_settings(sequence=True, classes=size, sweeps=settings.text_sweeps, senses=1) for size in sizes]
    logging.getLogger(__name__).info("Learning word classes from the text.")
    jobs = (delayed(_labelling)(forms, lengths, model, seed, at) for at, model in reversed(list(enumerate(models))))
    labellings = Parallel(min(workers or cpu_count(), len(models)))(jobs)[::-1]
    words, number = number_values(forms)
    classes = np.zeros((len(words), len(models)), np.int16)
    classes[number] = np.column_stack(labellings)
    is_kept = np.array([counts[word] > 1 for word in words])
    is_kept[0] |= not is_kept.any()
    return TextClasses([word for word, kept in zip(words, is_kept, strict=True) if kept], classes[is_kept])


def _labelling(forms: list[str], lengths: np.ndarray, settings: Settings, seed: int, chain: int) -> np.ndarray:
    return late_samples(sequence_data(forms, lengths, settings), settings, seed, chain)[-1]
