"""Reads a grid's TOML file into unfitted models and their data. Paths in the file are relative to it."""

import hashlib
import json
import re
import tomllib
from dataclasses import dataclass
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from itree.data.corpus import Corpus
from itree.data.corpus_reader import READING_OPTIONS, read_corpus, take_corpus_options
from itree.data.treebank_reader import read_treebank
from itree.engines import CLASSES, MODELS
from itree.errors import InputError, check_choice
from itree.store.manifest import fingerprint
from itree.training.seeds import resolve_seed

MAX_RUNS = 10_000
_KEYS = {"model": str, "inputs": list, "output": str, "test": str, "options": dict, "grid": dict}
# The models check their numbers and choices themselves.
_FLAGS = ("day_first", "lemmas", "phrases", "header", "no_texts", "sequence", "skip_invalid", "tokenized")
_TEXTS = (
    "document_embeddings",
    "separator",
    "device",
    "embeddings",
    "encoding",
    "label_names",
    "language",
    "quote_char",
    "vocabulary",
)
_TYPES = dict.fromkeys(_FLAGS, bool) | dict.fromkeys(_TEXTS, str)
_TYPE_NAMES = {str: "text in quotes", list: "a list", dict: "a table", bool: "true or false"}


@dataclass
class Grid:
    cells: dict[Path, tuple[dict[str, Any], Any]]  # by folder: the values that vary, and the unfitted model
    data: Any
    fit_options: dict[str, Any]
    output: Path
    inputs: list[Path]


def read_grid(path: Path) -> Grid:
    spec = _read_spec(path)
    kind, options, axes = MODELS[spec["model"]].load(), spec["options"], spec["grid"]
    known = [
        "seed",
        *(
            name
            for name in kind().get_params()
            if name not in ("random_state", "workers", "scheduler", "threads", "shards")
        ),
    ]
    reading_names = ["encoding"] if MODELS[spec["model"]].learns == CLASSES else list(READING_OPTIONS)
    for name, values in [*((name, [value]) for name, value in options.items()), *axes.items()]:
        check_choice(f"{path}: an option", name, known if name in axes else [*known, *reading_names])
        for value in values:
            _check_type(path, name, value, _TYPES.get(name, object))
    data, fit_options, content = _read_data(path, spec, take_corpus_options(options))

    output, cells = path.parent / spec["output"], {}
    for combination in product(*axes.values()):
        varied = dict(zip(axes, combination, strict=True))
        chosen = {"seed": 0} | options | varied
        # The digest makes a changed option or input a new run, so no table mixes old and new.
        digest = hashlib.sha256(json.dumps([spec["model"], content, chosen], sort_keys=True, default=str).encode())
        for option in ("embeddings", "document_embeddings", "stop_words", "keep_words"):
            if isinstance(chosen.get(option), str) and (file := path.parent / chosen[option]).exists():
                chosen[option] = str(file.resolve())
                digest.update(f"{file.stat().st_size} {file.stat().st_mtime_ns}".encode())
        model = kind(workers=1, random_state=resolve_seed(chosen.pop("seed")), **chosen)
        model.set_params(**{"threads": 1} if spec["model"] == "nested-hdp" else {}).new_engine()
        name = re.sub(r"[^\w.=]+", "-", "_".join(f"{key}={value}" for key, value in varied.items()))[:100]
        cells[output / f"{name}_{digest.hexdigest()[:8]}".lstrip("_")] = varied, model
    return Grid(
        cells, data, fit_options, output, [file for each in (data, *fit_options.values()) for file in each.files]
    )


def _check_type(path: Path, name: str, value: object, kind: type) -> None:
    if not isinstance(value, kind):
        raise InputError(f"{path}: {name} is {value!r}; give {_TYPE_NAMES[kind]}")


def _read_spec(path: Path) -> dict[str, Any]:
    try:
        spec: dict[str, Any] = {"options": {}, "grid": {}} | tomllib.loads(path.read_text("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        raise InputError(f"{path}: not TOML ({error}); correct it, and save it as UTF-8") from None
    if isinstance(spec.get("inputs"), str):
        spec["inputs"] = [spec["inputs"]]
    for key, value in spec.items():
        check_choice(f"{path}: a key", key, _KEYS)
        _check_type(path, key, value, _KEYS[key])
    if missing := [key for key in ("model", "inputs", "output") if not spec.get(key)]:
        raise InputError(f"{path}: no {missing[0]}; give it above [options] and [grid]")
    check_choice(f"{path}: model", spec["model"], MODELS)
    for part in ("options", "grid"):
        spec[part] = {key.replace("-", "_"): value for key, value in spec[part].items()}
    axes = spec["grid"].values()
    if not all(isinstance(values, list) and values for values in axes) or prod(map(len, axes)) > MAX_RUNS:
        raise InputError(f"{path}: give each entry of [grid] a list of values, for at most {MAX_RUNS:,} runs in all")
    return spec


def _read_data(path: Path, spec: dict[str, Any], reading: dict[str, Any]) -> tuple[Any, dict[str, Any], str]:
    """The data, the other arguments of `fit`, and a fingerprint of both."""
    inputs = [path.parent / str(name) for name in spec["inputs"]]
    if MODELS[spec["model"]].learns == CLASSES:
        if "test" in spec:
            raise InputError(f"{path}: test is for topic models; leave it out")
        treebank = read_treebank(inputs, **reading)
        return treebank, {}, fingerprint(treebank.lines)
    reading |= {key: path.parent / reading[key] for key in ("vocabulary", "label_names") if key in reading}
    corpus = read_corpus(inputs, **reading)
    more = {"test": read_corpus(path.parent / spec["test"], **reading)} if "test" in spec else {}
    return corpus, more, "".join(map(_corpus_fingerprint, (corpus, *more.values())))


def _corpus_fingerprint(corpus: Corpus) -> str:
    counts = corpus.counts
    content = [corpus.texts or []] if counts is None else [counts.indptr, counts.indices, counts.data]
    return fingerprint(corpus.ids, corpus.vocabulary or [], *content)
