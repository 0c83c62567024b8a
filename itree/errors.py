"""The one exception that users are meant to see, and checks of settings that raise it."""

import errno
import math
import re
from collections.abc import Collection
from importlib import import_module
from numbers import Integral, Real
from typing import Any

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_REMEDIES = {
    **dict.fromkeys([errno.ENOSPC, errno.EDQUOT], "free some space, or write to another disk"),
    **dict.fromkeys([errno.EACCES, errno.EPERM], "close it if a program has it open, or check its permissions"),
    errno.EFBIG: "raise the limit on a file's size, or write to another disk",
    errno.EROFS: "write to another disk",
}


class InputError(ValueError):
    """A fault in the user's files or settings. The message is one line that names the cause and the remedy."""


def described(error: OSError) -> str:
    """In one line, with its file if that is known, its cause and a remedy."""
    cause = f"{error.strerror or ' '.join(str(error).split())}; {_REMEDIES.get(error.errno or 0, 'check the path')}"
    return f"{error.filename}: {cause}" if error.filename else cause


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    if value not in list(choices):
        raise InputError(f"{name} is {value!r}; choose one of {', '.join(map(str, choices))}")


def check_number(name: str, value: object, low: float, high: float = math.inf, *, whole: bool = False) -> None:
    """Accept None (unset) or a number from `low` to `high`."""
    if value is None:
        return
    if isinstance(value, bool) or not isinstance(value, Integral if whole else Real) or not low <= float(value) <= high:
        bounds = f"of at least {low:,}" if high == math.inf else f"from {low:,} to {high:,}"
        raise InputError(f"{name} is {value!r}; give a {'whole ' if whole else ''}number {bounds}")


def import_extra(module: str, extra: str, need: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise InputError(
            f"{need} needs an extra; run pip install 'infinite-tree[{extra}]', or '.[{extra}]' in its source folder"
        ) from None


def printable(text: str) -> str:
    """With control characters spelled out. A terminal would obey them, and XML cannot hold them."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
