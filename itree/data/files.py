"""Opening users' files, and writing ours so that a crash leaves the old file or the new one."""

import codecs
import csv
import gzip
import json
import os
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from itree.errors import InputError

PathLike = str | os.PathLike[str]
MAX_LINE_LENGTH = 20_000_000

_FORMULA = re.compile(r"[=+\-@\t\r](?![\d.]*$)")


def as_paths(paths: PathLike | Iterable[PathLike]) -> list[Path]:
    result = [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(path) for path in paths]
    for path in result:
        if not path.exists():
            raise InputError(f"{path}: no such file or folder; check the path")
    return result


def suffix(path: Path) -> str:
    """The extension that tells the format: lower case, and ignoring `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def visible_files(folder: Path) -> list[Path]:
    """All files under `folder` in a fixed order, without hidden ones, read-me files and licences."""
    return [
        path
        for path in sorted(folder.rglob("*"), key=lambda path: path.parts)
        if path.is_file()
        and not any(part.startswith((".", "__MACOSX")) for part in path.relative_to(folder).parts)
        and path.stem.lower() not in ("readme", "license", "licence")
    ]


@contextmanager
def open_file(path: Path, mode: str, **text_options: Any) -> Iterator[IO[Any]]:
    """Open a plain or gzipped file for reading."""
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, mode, **text_options) as file:
            yield file
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path}: not a whole gzip file ({error}); copy or compress it again") from None


def read_lines(path: Path, encoding: str = "utf-8") -> Iterator[str]:
    """The file's lines, without line ends or byte-order marks (joined files have those in the middle)."""
    try:
        codecs.lookup(encoding)
    except LookupError:
        raise InputError(f"unknown encoding {encoding!r}; give --encoding a name such as cp1252 or utf-16") from None
    remedy = f"not {encoding} text; name its encoding with --encoding, such as cp1252 or utf-16"
    number = 0
    # Bad bytes become lone surrogates instead of raising, which lets the message name their line.
    with open_file(path, "rt", encoding=encoding, errors="surrogateescape") as file:
        try:
            while line := file.readline(MAX_LINE_LENGTH + 1):
                number += 1
                if len(line) > MAX_LINE_LENGTH:
                    raise InputError(f"{path}:{number}: a line of over {MAX_LINE_LENGTH:,} characters; split it")
                if b"\0" in line.encode():
                    raise InputError(f"{path}:{number}: {remedy}")
                yield line.rstrip("\n").lstrip("\ufeff")
        except UnicodeError:
            raise InputError(f"{path}:{max(number, 1)}: {remedy}") from None


def protect_inputs(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse to write a file that is being read, under whatever name."""
    read = {_identity(path): path for path in inputs if path.exists()}
    for output in outputs:
        if output.exists() and (path := read.get(_identity(output))):
            raise InputError(f"{path}: the output would replace the input; move it, or give -o another name")


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


@contextmanager
def replace_atomically(path: Path, mode: str = "w") -> Iterator[IO[Any]]:
    """Write beside `path`, and take its place only when all is on disk."""
    partial = path.with_name(f".{path.name}.partial")
    text_options: dict[str, Any] = {} if "b" in mode else {"encoding": "utf-8", "newline": ""}
    try:
        with partial.open(mode, **text_options) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        partial.unlink(missing_ok=True)


def write_json(path: Path, content: object) -> None:
    with replace_atomically(path) as file:
        json.dump(content, file, indent=2, ensure_ascii=False)
        file.write("\n")


def write_csv(path: Path, header: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
    """Write a table. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    with replace_atomically(path) as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header)
        for row in rows:
            writer.writerow([f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in row])


def as_written(cell: str) -> str:
    """The text that `write_csv` was given for this cell."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell, 1) else cell
