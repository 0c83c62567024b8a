"""The one way in which a file is written. A crash leaves the old file or the new one."""

import csv
import io
import json
import os
import re
import shutil
import sys
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import IO, Any

from itree.data.files import COMPRESSIONS, STANDARD_STREAM, results_listed_by, suffix
from itree.errors import InputError

_NOT_TEXT = (".xlsx", ".xlsm", ".xls", ".ods", ".parquet", ".feather", ".docx", ".pdf", ".npy", ".npz", ".zip", ".zst")
_FORMULA = re.compile(r"[=+\-@\t\r](?![\d.]*$)")


def is_stream(path: Path) -> bool:
    """Whether it is `-`, a pipe or a device, or stands for an open file, as /dev/stdout does."""
    if path == STANDARD_STREAM:
        return True
    return path.exists() and (not (path.is_file() or path.is_dir()) or path.parent in map(Path, ("/dev", "/dev/fd")))


def check_text_name(path: Path) -> None:
    if suffix(path) in _NOT_TEXT:
        raise InputError(f"{path}: the output is plain text, not {suffix(path)}; give it another ending, such as .csv")


def _leaves_a_run(path: Path) -> bool:
    """Whether it lies in a run, and a link there leads out of it. A run from elsewhere may have any links."""
    target, above = Path(os.path.realpath(path)), Path(os.path.abspath(path)).parents  # noqa: PTH100
    left = (folder for folder in above if not target.is_relative_to(os.path.realpath(folder)))
    return any(results_listed_by(folder / "run.json") for folder in left)


def make_folder(folder: Path) -> None:
    if folder == STANDARD_STREAM:
        raise InputError("-: the output is several files, which standard output cannot take; name a folder")
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: a file, not a folder; choose another output")
    if _leaves_a_run(folder):
        raise InputError(f"{folder}: a link out of the run; remove it, or choose another folder")
    folder.mkdir(parents=True, exist_ok=True)


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    """Write beside `path`, and take its place only when all is on disk. A link is followed, unless it leaves a run."""
    make_folder(path.parent)
    target = path if _leaves_a_run(path) else Path(os.path.realpath(path))
    partial = target.with_name(f".{target.name[:50]}.{uuid.uuid4().hex}.partial")  # two writers share none
    try:
        with partial.open("wb") as file:
            keep_permissions(target, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise blamed(error, path) if error.filename == str(partial) else error from None
    finally:
        partial.unlink(missing_ok=True)


def keep_permissions(old: Path, new: Path) -> None:
    with suppress(OSError):  # there may be no old file, and some disks have no permissions
        if not old.is_symlink():
            shutil.copymode(old, new)


def blamed(error: OSError, path: Path | str) -> OSError:
    return OSError(error.errno, error.strerror or str(error), str(path))


@contextmanager
def writing(path: Path, mode: str = "w") -> Iterator[IO[Any]]:
    """A file, a pipe or `-`. It is compressed if its name says so."""
    if "b" not in mode:
        check_text_name(path)
    try:
        with ExitStack() as exits:
            file: Any
            if path == STANDARD_STREAM:
                exits.callback((file := sys.stdout.buffer).flush)
            else:
                file = exits.enter_context(
                    path.open("ab") if is_stream(path) and not _leaves_a_run(path) else _replacing(path)
                )
            if compress := COMPRESSIONS.get(path.suffix.lower()):
                file = exits.enter_context(compress(file, "wb"))
            if "b" not in mode:
                exits.callback((file := io.TextIOWrapper(file, "utf-8", "replace", "")).detach)
            yield file
    except OSError as error:
        raise error if error.filename else blamed(error, path) from None


def write_json(path: Path, content: object) -> None:
    with writing(path) as file:
        json.dump(content, file, indent=2, ensure_ascii=False)
        file.write("\n")


def write_csv(path: Path, header: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
    """Write a table. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    with writing(path) as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerows(
            [as_cell(cell) if isinstance(cell, str) else cell for cell in row] for row in chain([header], rows)
        )


def write_frame(path: Path, frame: Any) -> None:
    """A missing number is an empty cell."""
    write_csv(path, list(frame), frame.astype(object).where(frame.notna(), "").itertuples(index=False))


def as_cell(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def as_written(cell: str) -> str:
    """The text that `write_csv` was given for this cell."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell, 1) else cell
