"""Settings from options."""

import logging
from collections.abc import Mapping
from dataclasses import fields
from typing import Any


def chosen(kind: Any, given: Mapping[str, Any]) -> dict[str, Any]:
    """The values in `given` that are set, and are fields of the dataclass `kind`. NumPy scalars become Python's."""
    values = {each.name: given[each.name] for each in fields(kind) if given.get(each.name) is not None}
    return {name: value.item() if getattr(value, "ndim", None) == 0 else value for name, value in values.items()}


def warn_of_unused(causes: Mapping[str, str]) -> None:
    for name, cause in causes.items():
        logging.getLogger(__name__).warning(f"--{name.replace('_', '-')} has no effect with {cause}, and is ignored.")
