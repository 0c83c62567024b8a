"""Brings runs of earlier formats up to date as they are read. Their files change only when the run is written again."""

from typing import Any

from itree.engines import CLASSES, TOPICS
from itree.store.files import run_files

FORMAT = 3
# Parts of the models that format 1 did not record, and whose defaults are now others.
_FIRST_SETTINGS: dict[str, dict[str, Any]] = {
    "nfntm": {"embedding_size": 100, "frozen": []},
    "itree-sample": {"class_cost": 0.18, "infers_tags": False},
}
_EARLIER_CONSTANTS = ("background", "passed_shares", "embedding_concentration", "inference_refinements")
_LASTING_SETTINGS = {
    *("preset", "epochs", "batch_size", "max_topics", "concentration", "embeddings", "chains", "no_texts"),
    *("language", "tokenized", "min_df", "max_df", "max_words", "stop_words", "keep_words", "phrases", "lemmas"),
    "tokenizer_rules",
}


def upgrade_manifest(manifest: dict[str, Any]) -> dict[str, Any]:
    """`format` still tells how the run's other files are laid out."""
    if manifest["format"] == 1:
        _from_first_format(manifest)
    if manifest["format"] <= 2:
        manifest["reading"] = {}
        if manifest["learns"] == TOPICS:
            manifest["settings"]["no_texts"] = False
        if manifest["learns"] == CLASSES:
            manifest["settings"]["frame_copies"] = 0
        if manifest["engine"] == "itree-topics":
            manifest["settings"]["document_embeddings"] = "none"
        if manifest["engine"] == "nfntm" and manifest["settings"]["preset"] == "default":
            manifest["settings"] = _from_earlier_neural_default(manifest["settings"])
    return manifest


def _from_first_format(manifest: dict[str, Any]) -> None:
    engine, settings = manifest["engine"], manifest["settings"]
    learns = CLASSES if engine == "itree-sample" else TOPICS
    manifest |= {"learns": learns, "files": run_files(learns, settings["chains"])}
    if engine == "nfntm" and settings["preset"] == "default":
        manifest["trained_on"] = ["tu", "child_more_specific", *(["npmi", "clnpmi"] if settings["npmi_terms"] else [])]
    text = {"tokenizer_rules": 1} if learns == TOPICS else {}
    manifest["settings"] = text | _FIRST_SETTINGS.get(engine, {}) | settings


def _from_earlier_neural_default(settings: dict[str, Any]) -> dict[str, Any]:
    """That model's constants are set aside for its inference, and the options that still mean the same stay."""
    constants = {name: settings.get(name) for name in _EARLIER_CONSTANTS}
    kept = {name: value for name, value in settings.items() if name in _LASTING_SETTINGS}
    return kept | {
        "structure": "flat" if settings["structure"] == "flat" else "subjects",
        "document_embeddings": settings.get("document_embeddings") or "none",
        "earlier_model": constants,
    }
