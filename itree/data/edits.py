"""Reads a user's EDITS.toml."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from itree.data.files import read_lines
from itree.errors import InputError, check_choice


def read_edits(path: Path, forms: Mapping[str, str]) -> dict[str, Any]:
    """`forms` has an example of each kind of edit."""
    try:
        edits = tomllib.loads("\n".join(read_lines(path)))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not TOML ({error}); correct it") from None
    if not edits:
        raise InputError(f"{path}: no edits; write them as in name = {forms['name']}")
    for key in edits:
        check_choice(f"{path}: a key", key, forms)
    return edits
