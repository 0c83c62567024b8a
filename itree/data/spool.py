"""Sequences that may outgrow memory. They live in unnamed temporary files, which go when the process does."""

import pickle
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Generic, TypeVar

import numpy as np
from scipy import sparse

Item = TypeVar("Item")
IN_MEMORY = 20_000_000  # bytes


class Spool(Generic[Item]):
    """Written once, and read any number of times. It unpickles only what it pickled itself."""

    def __init__(self, items: Iterable[Item] = ()) -> None:
        self._file, self._lock = tempfile.SpooledTemporaryFile(IN_MEMORY), threading.Lock()  # noqa: SIM115
        self._starts: list[int] = []
        weakref.finalize(self, self._file.close)
        for item in items:
            self.append(item)

    def append(self, item: Item) -> None:
        try:
            self._starts.append(self._file.seek(0, 2))
            pickle.dump(item, self._file, pickle.HIGHEST_PROTOCOL)
        except OSError as error:
            raise OSError(error.errno, f"{error.strerror} (TMPDIR moves this folder)", tempfile.gettempdir()) from None

    def __iter__(self) -> Iterator[Item]:
        return map(self.__getitem__, range(len(self._starts)))

    def __getitem__(self, at: int) -> Item:
        with self._lock:
            self._file.seek(self._starts[at])
            return pickle.load(self._file)

    def __reduce__(self) -> tuple[Any, ...]:
        return Spool, (list(self),)


class Again(Generic[Item]):
    """What a generator function yields, as often as it is read."""

    def __init__(self, generate: Callable[..., Iterator[Item]], *arguments: Any) -> None:
        self._generate, self._arguments = generate, arguments

    def __iter__(self) -> Iterator[Item]:
        return self._generate(*self._arguments)


def stacked_counts(blocks: Iterable[Any], words: int) -> Any:
    """One CSR array of all the blocks' rows. A large one is memory-mapped."""
    spool, lengths = Spool[Any](), [np.zeros(1, int)]
    for block in blocks:
        spool.append((block.data, block.indices))
        lengths.append(np.diff(block.indptr))
    starts = np.concatenate(lengths).cumsum()
    index = np.int32 if starts[-1] < 2**31 else np.int64
    arrays = [_joined((pair[at] for pair in spool), kind, starts[-1]) for at, kind in enumerate((np.float32, index))]
    return sparse.csr_array((*arrays, starts.astype(index)), (len(starts) - 1, words))


def _joined(parts: Iterable[np.ndarray], kind: Any, length: int) -> np.ndarray:
    if length * np.dtype(kind).itemsize <= IN_MEMORY:
        return np.concatenate([np.zeros(0, kind), *parts], dtype=kind)
    with tempfile.TemporaryFile() as file:
        file.writelines(part.astype(kind).tobytes() for part in parts)
        file.flush()
        return np.asarray(np.memmap(file, kind, "r+", shape=length))
