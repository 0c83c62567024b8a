"""A preset's engine, from parameters or stored settings."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from itree.data.embeddings import source_name
from itree.data.files import PathLike
from itree.topics.documents.embedding import fitting_embeddings
from nfntm.default.engine import DefaultEngine
from nfntm.default.settings import DefaultSettings
from nfntm.devices import check_device
from nfntm.engine import NeuralEngine
from nfntm.paper.engine import PaperEngine
from nfntm.presets import resolve_settings


def new_engine(values: Mapping[str, Any]) -> NeuralEngine:
    check_device(device := values.get("device", "cpu"))
    sources = {
        "embeddings": _word_vectors_name(values["embeddings"]),
        "document_embeddings": source_name(values.get("document_embeddings")),
    }
    settings: Any = resolve_settings(**{**values, **sources})
    if settings.preset == "paper":
        return PaperEngine(settings, device, DefaultEngine(DefaultSettings(), device))
    if settings.document_embeddings is None:
        # Word vectors that the user gives take the place of ours.
        traits = (
            values if settings.embeddings == "corpus" else {**values, "english_texts": False, "mixed_languages": False}
        )
        settings = replace(settings, document_embeddings=fitting_embeddings(traits))
    return DefaultEngine(settings, device)


def _word_vectors_name(source: PathLike) -> str:
    """A file or a folder is named so that it is found from any working directory."""
    path = Path(source).expanduser()
    return str(path.resolve()) if source not in ("corpus", "random") and path.exists() else os.fspath(source)
