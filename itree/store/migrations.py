"""Brings runs of earlier formats up to date as they are read. Their files change only when the run is written again."""

from typing import Any

from itree.engines import CLASSES, TOPICS
from itree.store.files import run_files

FORMAT = 3
# Parts of the models that format 1 did not record, and whose defaults are now others.
_FIRST_SETTINGS: dict[str, dict[str, Any]] = {
    "nfntm": {"embedding_size": 100, "frozen": []},
    "itree-sample": {"second_classes": False, "class_cost": 0.18, "infers_tags": False},
}


def upgrade_manifest(manifest: dict[str, Any]) -> dict[str, Any]:
    """`format` still tells how the run's other files are laid out."""
    if manifest["format"] == 1:
        _from_first_format(manifest)
    if manifest["format"] <= 2:
        manifest["reading"] = {}
        if manifest["learns"] == TOPICS:
            manifest["settings"]["no_texts"] = False
        if manifest["settings"].get("posterior") == "refined":  # the default's only one
            del manifest["settings"]["posterior"]
    return manifest


def _from_first_format(manifest: dict[str, Any]) -> None:
    engine, settings = manifest["engine"], manifest["settings"]
    learns = CLASSES if engine == "itree-sample" else TOPICS
    manifest |= {"learns": learns, "files": run_files(learns, settings["chains"])}
    if engine == "nfntm" and settings["preset"] == "default":
        manifest["trained_on"] = ["tu", "child_more_specific", *(["npmi", "clnpmi"] if settings["npmi_terms"] else [])]
    text = {"tokenizer_rules": 1, "short_texts": False} if learns == TOPICS else {}
    manifest["settings"] = text | _FIRST_SETTINGS.get(engine, {}) | settings
