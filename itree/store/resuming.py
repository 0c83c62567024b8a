"""Finds the training that `--resume` goes on with, and checks that it is given what it started with."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from itree.errors import InputError
from itree.store.checkpoints import Checkpoint, read_checkpoint
from itree.store.files import CHECKPOINT, MANIFEST, PENDING, chain_folders
from itree.store.manifest import Manifest, read_manifest, shown_settings
from itree.store.swap import finish_swap

# What a resumed run may change: its total of steps, and whether it keeps texts.
TOTALS = ("sweeps", "epochs")
_CHANGEABLE = (*TOTALS, "no_texts")


class Resumed(NamedTuple):
    run: Path
    folder: Path  # that has the latest checkpoints: the run's, or the pending one inside it
    manifest: Manifest

    def options(self) -> dict[str, Any]:
        """What the run was given."""
        return self.manifest["settings"] | {"random_state": self.manifest["seed"]}

    def check_options(self, given: Mapping[str, Any]) -> None:
        before = shown_settings(self.options())
        for name, value in shown_settings(given).items():
            # A setting that an earlier format did not record still has the value that it had then.
            if name not in _CHANGEABLE and before.get(name, value) != value:
                raise InputError(
                    f"{self.run}: the run has {'seed' if name == 'random_state' else name} {before[name]}, "
                    f"not {value}; resume it with its own settings, or choose another folder"
                )

    def check_data(self, description: Mapping[str, Any]) -> None:
        stored = self.manifest["data"]
        if any(
            stored.get(name) != value for name, value in description.items() if name in ("fingerprint", "embeddings")
        ):
            raise InputError(f"{self.run}: the run has other data; resume it with its own, or choose another folder")

    def checkpoints(self, manifest: Manifest, total: str) -> dict[int, Checkpoint]:
        """By chain, for a run that goes on as `manifest` says. `total` names the setting that counts steps."""
        settings = manifest["settings"]
        self.check_options(settings | {"random_state": manifest["seed"]})
        self.check_data(manifest["data"])
        folders = enumerate(chain_folders(self.folder, settings["chains"]))
        checkpoints = {number: read_checkpoint(each) for number, each in folders if (each / CHECKPOINT).exists()}
        done = max((len(checkpoint.trace) for checkpoint in checkpoints.values()), default=0)
        if settings[total] != self.manifest["settings"][total] and (settings[total] or done) < done:
            raise InputError(f"{self.run}: {done} {total} are done; --{total} is the total, so give more")
        return checkpoints


def find_resumed(run: Path, engine: str | None = None) -> Resumed | None:
    """None if nothing was started in `run`."""
    finish_swap(run)
    folders = [run] if (run / PENDING).is_symlink() else [run / PENDING, run]
    finish_swap(folders[0])
    folder = next((each for each in folders if (each / MANIFEST).exists()), None)
    if folder is None:
        return None
    manifest = read_manifest(folder, engine)
    if manifest.get("history"):
        raise InputError(f"{run}: an edited or updated run is not trained further; resume its source, or update it")
    return Resumed(run, folder, manifest)
