"""Opening users' files."""

import bz2
import gzip
import io
import json
import logging
import lzma
import os
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from itree.errors import InputError

PathLike = str | os.PathLike[str]
STANDARD_STREAM = Path("-")
MAX_LINE_LENGTH = 20_000_000
# Text shrinks some five times, and a table of repeated values some fifty.
MAX_EXPANSION, FREE_EXPANSION = 300, 30_000_000  # times; bytes

COMPRESSIONS: dict[str, Callable[[IO[bytes], str], Any]] = {
    ".gz": lambda file, mode: gzip.GzipFile("", mode, 6, file, mtime=0),  # with no name or time, so that it repeats
    ".bz2": bz2.open,
    ".xz": lzma.open,
}


def as_paths(paths: PathLike | Iterable[PathLike]) -> list[Path]:
    result = [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(path) for path in paths]
    for path in result:
        if path != STANDARD_STREAM and not path.exists():
            raise InputError(f"{path}: no such file or folder; check the path")
    return result


def suffix(path: Path) -> str:
    """The extension that tells the format: lower case, and ignoring that of compression."""
    return (Path(path.stem) if path.suffix.lower() in COMPRESSIONS else path).suffix.lower()


def visible_files(folder: Path) -> list[Path]:
    """All files under `folder` in a fixed order, without hidden ones, Office's lock files, and our own results."""
    entries = [
        path
        for path in sorted(folder.rglob("*"), key=lambda path: path.parts)
        if not any(part.startswith((".", "__MACOSX", "~$")) for part in path.relative_to(folder).parts)
    ]
    for link in (path for path in entries if path.is_symlink() and not path.is_file()):
        logging.getLogger(__name__).warning(
            f"{link}: skipped, as it is a link to no file; name a linked folder itself."
        )
    files = [path for path in entries if path.is_file()]
    results = {result for path in files for result in results_listed_by(path)}
    return [path for path in files if path not in results]


def results_listed_by(path: Path) -> list[Path]:
    """The files of a run or a comparison, if `path` is its record."""
    if path.name == "comparison.json":
        return [path.with_suffix(ending) for ending in (".json", ".csv", ".html")]
    if path.name != "run.json":
        return []
    try:
        record = json.loads(path.read_bytes())
        names = record.get("files", ["report.html", "tagged.conllu"]) if "engine" in record else []
        return [path.parent / name for name in names]
    except (OSError, ValueError, TypeError, AttributeError):
        return []


def is_about_the_data(path: Path) -> bool:
    return path.stem.lower() in ("readme", "license", "licence")


def _check_expansion(path: Path, packed: int, unpacked: int) -> None:
    if unpacked >= FREE_EXPANSION and unpacked > MAX_EXPANSION * packed:
        raise InputError(f"{path}: it expands over {MAX_EXPANSION} times, the limit; if that is right, unpack it first")


class _Counted(io.RawIOBase):
    """A stream that counts what is read. Given the `packed` stream that it is unpacked from, it has a limit."""

    def __init__(self, path: Path, file: Any, packed: "_Counted | None" = None) -> None:
        self._path, self._file, self._packed, self.count = path, file, packed, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            self.count += (size := self._file.readinto(buffer))
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            if not self._packed:
                raise
            kind = "gzip" if self._path.suffix.lower() == ".gz" else self._path.suffix[1:]
            raise InputError(f"{self._path}: not a whole {kind} file ({error}); copy or compress it again") from None
        if self._packed:
            _check_expansion(self._path, self._packed.count, self.count)
        return size


@contextmanager
def open_file(path: Path) -> Iterator[IO[bytes]]:
    """A file, a pipe or standard input, unpacked if its name says so. It is read once, from the start."""
    with ExitStack() as exits:
        file: Any = _Counted(
            path, sys.stdin.buffer if path == STANDARD_STREAM else exits.enter_context(path.open("rb"))
        )
        if unpack := COMPRESSIONS.get(path.suffix.lower()):
            # Filled at once, so that a file past the limit is refused before any of it is worked on.
            file = io.BufferedReader(_Counted(path, exits.enter_context(unpack(file, "rb")), file), FREE_EXPANSION)
            file.peek(1)
        else:
            file = io.BufferedReader(file)
        yield file


def read_whole(path: Path) -> io.BytesIO:
    """For formats that are not read in order. Word, Excel and NumPy files are ZIP archives, under the same limit."""
    with open_file(path) as file:
        content = io.BytesIO(file.read())
    try:
        with zipfile.ZipFile(content) as archive:
            _check_expansion(path, len(content.getbuffer()), sum(member.file_size for member in archive.infolist()))
    except zipfile.BadZipFile:
        pass
    content.seek(0)
    return content


def read_lines(path: Path, encoding: str = "utf-8", longest: int = MAX_LINE_LENGTH) -> Iterator[str]:
    """The file's lines, without line ends or byte-order marks (joined files have those in the middle)."""
    remedy = f"not {encoding} text; name its encoding with --encoding, such as cp1252 or utf-16"
    number = 0
    with open_file(path) as content:
        try:
            # Bad bytes become lone surrogates instead of raising, which lets the message name their line.
            file = io.TextIOWrapper(content, encoding, "surrogateescape")
        except (LookupError, ValueError):
            raise InputError(
                f"unknown encoding {encoding!r}; give --encoding a name such as cp1252 or utf-16"
            ) from None
        try:
            while line := file.readline(longest + 1):
                number += 1
                if len(line) > longest:
                    raise InputError(f"{path}:{number}: a line of over {longest:,} characters; split it")
                if b"\0" in line.encode():
                    raise InputError(f"{path}:{number}: {remedy}")
                yield line.rstrip("\n").lstrip("\ufeff")
        except UnicodeError:
            raise InputError(f"{path}:{max(number, 1)}: {remedy}") from None


def name_of(files: Iterable[object]) -> str:
    """Of a run's data, for its page. It names no folder of its maker's."""
    names = [Path(str(file)).name or str(file) for file in files]
    return ", ".join(names[:3]) + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")
