"""Brings runs of earlier formats up to date as they are read. Their files change only when the run is written again."""

from typing import Any

from itree.engines import CLASSES, TOPICS
from itree.store.files import run_files

FORMAT = 4
# Parts of the models that format 1 did not record, and whose defaults are now others.
_FIRST_SETTINGS: dict[str, dict[str, Any]] = {
    "nfntm": {"embedding_size": 100, "frozen": []},
    "itree-sample": {"class_cost": 0.18, "infers_tags": False},
}
# Of a retired topic model: the options that mean the same in today's.
_LASTING_SETTINGS = {
    *("model", "preset", "sweeps", "epochs", "depth", "concentration", "embeddings", "document_embeddings", "chains"),
    *("language", "tokenized", "min_df", "max_df", "max_words", "stop_words", "keep_words", "phrases", "lemmas"),
    *("no_texts", "keep_repeats", "tokenizer_rules"),
}


def has_retired_model(manifest: dict[str, Any]) -> bool:
    """Both engines' defaults changed with format 4."""
    settings = manifest["settings"]
    is_default = settings.get("model") == "nested-hdp" or settings.get("preset") == "default"
    return manifest["format"] <= 3 and manifest["learns"] == TOPICS and is_default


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
    if manifest["format"] <= 3 and manifest["learns"] == CLASSES:
        manifest["settings"] |= {"senses": 1, "samples_tags": False, "completes_trees": False, "detailed_frames": False}
    if has_retired_model(manifest):
        settings = manifest["settings"]
        kept = {name: value for name, value in settings.items() if name in _LASTING_SETTINGS}
        manifest["settings"] = kept | {"document_embeddings": settings.get("document_embeddings") or "none"}
        if settings.get("structure") == "flat":
            manifest["settings"]["structure"] = "flat"
    return manifest


def _from_first_format(manifest: dict[str, Any]) -> None:
    engine, settings = manifest["engine"], manifest["settings"]
    learns = CLASSES if engine == "itree-sample" else TOPICS
    manifest |= {"learns": learns, "files": run_files(learns, settings["chains"])}
    if engine == "nfntm" and settings["preset"] == "default":
        manifest["trained_on"] = ["tu", "child_more_specific", *(["npmi", "clnpmi"] if settings["npmi_terms"] else [])]
    text = {"tokenizer_rules": 1} if learns == TOPICS else {}
    manifest["settings"] = text | _FIRST_SETTINGS.get(engine, {}) | settings
