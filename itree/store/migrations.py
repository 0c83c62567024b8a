"""Brings runs of earlier formats up to date as they are read. Their files change only if the run is resumed."""

from typing import Any

import numpy as np

from itree.engines import CLASSES, TOPICS
from itree.store.files import run_files

FORMAT = 2
# Parts of the models that format 1 did not record, and whose defaults are now others.
_FIRST_SETTINGS: dict[str, dict[str, Any]] = {
    "nfntm": {"embedding_size": 100, "frozen": []},
    "itree-sample": {"second_classes": False, "class_cost": 0.18, "infers_tags": False},
}


def upgrade_manifest(manifest: dict[str, Any]) -> dict[str, Any]:
    if manifest["format"] == 1:
        learns = CLASSES if manifest["engine"] == "itree-sample" else TOPICS
        manifest |= {"format": 2, "learns": learns, "files": run_files(learns, manifest["settings"]["chains"])}
        if manifest["engine"] == "nfntm" and manifest["settings"]["preset"] == "default":
            manifest["trained_on"] = [
                "tu",
                "child_more_specific",
                *["npmi", "clnpmi"] * manifest["settings"]["npmi_terms"],
            ]
        text = {"tokenizer_rules": 1, "short_texts": False} if learns == TOPICS else {}
        manifest["settings"] = text | _FIRST_SETTINGS.get(manifest["engine"], {}) | manifest["settings"]
    return manifest


def nodes_from_metrics(metrics: dict[str, Any]) -> np.ndarray:
    """The engine's own number for each topic, which format 1 kept in metrics.json and not in forest.npz."""
    return np.array(metrics.get("nodes") or metrics["sticks"])
