"""One labelling from several late samples."""

import numpy as np


def align(samples: np.ndarray) -> np.ndarray:
    """The rows of `samples` in the numbering of the last.

    Births and deaths renumber classes, so each class becomes the last sample's class that it overlaps most.
    """
    last = samples[-1].astype(np.int64)
    aligned = np.empty(samples.shape, np.uint32)
    for row, sample in zip(aligned, samples, strict=True):
        pairs, overlap = np.unique(sample.astype(np.int64) << 32 | last, return_counts=True)
        best = dict(zip(*np.divmod(pairs[np.argsort(overlap, kind="stable")], 1 << 32), strict=True))
        row[:] = np.array([best.get(k, 0) for k in range(sample.max() + 1)])[sample]
    return aligned


def consensus(aligned: np.ndarray) -> np.ndarray:
    """Each word's commonest class. Ties go to the later sample."""
    votes = np.array([(aligned == row).sum(0) for row in aligned[::-1]])
    return aligned[::-1][votes.argmax(0), np.arange(aligned.shape[1])]
