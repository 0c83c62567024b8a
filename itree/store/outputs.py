"""Which files a command may replace, other than those of a run: its own output, if nobody has changed it since.

The folder `.itree` beside a file records which command wrote it, and its digest.
"""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from itree.data.writing import is_stream, make_folder, writing
from itree.errors import InputError

_RECORDS = ".itree"


def protect_inputs(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse to write a file that is being read, under whatever name."""
    read = {_identity(path): path for path in inputs if path.exists()}
    for output in filter(Path.is_file, outputs):
        if path := read.get(_identity(output)):
            raise InputError(f"{path}: the output would replace the input; move it, or give -o another name")


def _identity(path: Path) -> tuple[int, int] | None:
    with suppress(FileNotFoundError):
        status = path.stat()
        return status.st_dev, status.st_ino
    return None


def _record(path: Path) -> Path:
    return path.parent / _RECORDS / f"{path.name}.txt"


def _mark(path: Path, command: str) -> bytes:
    with path.open("rb") as file:
        return f"{command} {hashlib.file_digest(file, 'sha256').hexdigest()}\n".encode()


def _is_own(path: Path, command: str | None) -> bool:
    return bool(command and _record(path).is_file() and _record(path).read_bytes() == _mark(path, command))


@contextmanager
def claimed(
    outputs: Iterable[Path], command: str | None, overwrite: bool, inputs: Iterable[Path] = ()
) -> Iterator[None]:
    """Check, before any work, that `command` may write these files, and afterwards record those that it wrote.

    With no `command`, a file is for people to correct, and is never taken for the command's own.
    """
    files = [path for path in outputs if not is_stream(path)]
    protect_inputs(files, inputs)
    for path in files:
        if path.is_dir():
            raise InputError(f"{path}: a folder; give the name of a file")
        if path.is_file() and path.stat().st_size and not overwrite and not _is_own(path, command):
            cause = "is not this command's own output, or was changed since" if command else "may hold your corrections"
            raise InputError(f"{path}: exists, and {cause}; give --overwrite, or another name")
    for path in files:
        make_folder(path.parent)
    before = list(map(_identity, files))
    try:
        yield
    finally:
        for path, earlier in zip(files, before, strict=True):
            # Without its record a file is only asked about, which is no reason to fail.
            with suppress(OSError, InputError):
                if command and _identity(path) != earlier:
                    with writing(_record(path), "wb") as record:
                        record.write(_mark(path, command))
