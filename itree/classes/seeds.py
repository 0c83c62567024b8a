"""Seed words: where they are observed, and which classes go by their names."""

import logging
import re
from collections.abc import Container, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from itree.classes.hierarchy import Profiles
from itree.data.codebook import read_codebook
from itree.errors import InputError

_log = logging.getLogger(__name__)


def read_seeds(source: Any, words: Sequence[str], encoding: str) -> dict[str, list[str]]:
    """Each name's words, of those that the treebank has. A word with two names is left to the sampler."""
    known = {word.casefold() for word in set(words)}
    codebook = read_codebook(source, encoding, lambda cell: _listed(cell, known))
    given = {each.name: list(dict.fromkeys(each.words)) for each in codebook if each.words}
    every = [word for own in given.values() for word in own]
    unseen = [word for word in every if word.casefold() not in known]
    shared = [word for word in dict.fromkeys(every) if every.count(word) > 1]
    seeds = {name: [word for word in own if word not in unseen + shared] for name, own in given.items()}
    if not any(seeds.values()):
        raise InputError("no word of the codebook marks a class; list words of the treebank in its column words")
    notes = {
        "These seed words never occur": unseen,
        "These seed words have several names, so the sampler places them": shared,
        "These names are left with no word, and get no class": [name for name, own in seeds.items() if not own],
    }
    for what, names in notes.items():
        if names:
            _log.warning(f"{what}: {', '.join(names)}.")
    return {name: own for name, own in seeds.items() if own}


def _listed(cell: str, known: Container[str]) -> Iterator[str]:
    """A comma, or a phrase, may itself be a word of the treebank."""
    for entry in map(str.strip, re.split(r"(?<=\S)[,;](?=\s|$)|\n", cell)):
        for piece in [entry] if entry.casefold() in known else entry.split():
            yield from [piece] if piece.casefold() in known else re.split("[,;]", piece)


def seed_numbers(seeds: Mapping[str, Sequence[str]], forms: Sequence[str]) -> np.ndarray:
    """For each form, the place of its name from 1, or 0. Case counts, unless no form is spelled as the seed is."""
    exact, distinct = {word: number for number, own in enumerate(seeds.values(), 1) for word in own}, set(forms)
    loose = {word.casefold(): number for word, number in exact.items() if word not in distinct}
    return np.array([exact.get(form) or loose.get(form.casefold(), 0) for form in forms], np.uint32)


def name_shares(draws: np.ndarray, seed: np.ndarray, profiles: Profiles, *, some_free: bool) -> np.ndarray:
    """For each word, the share of the draws in which its class has no name, and has each seed's.

    A class takes the name of the seeded class whose contexts are most like its own. The fewer words the seeded classes
    hold, the likelier it is to be something else; so it stays free if that likeness is under the share that they miss.
    """
    shares, observed = np.zeros((len(seed), seed.max() + 1)), np.unique(seed, return_index=True)[1][-int(seed.max()) :]
    for draw in draws.astype(np.int64):
        counts = profiles(draw)
        roots = np.sqrt(counts / counts.sum(1, keepdims=True).clip(min=1))
        roots -= np.bincount(draw) @ roots / len(draw)
        roots /= np.linalg.norm(roots, axis=1, keepdims=True).clip(min=1e-12)
        likeness, missed = roots @ roots[draw[observed]].T, 1 - np.isin(draw, draw[observed]).mean()
        names = (1 + likeness.argmax(1)) * (likeness.max(1) >= missed if some_free else 1)
        names[draw[observed]] = seed[observed]
        shares[np.arange(len(seed)), names[draw]] += 1 / len(draws)
    return shares
