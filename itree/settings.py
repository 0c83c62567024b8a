"""Settings from options."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any


def chosen(kind: Any, given: Mapping[str, Any]) -> dict[str, Any]:
    """The values in `given` that are set, and are fields of the dataclass `kind`."""
    return {each.name: given[each.name] for each in fields(kind) if given.get(each.name) is not None}
