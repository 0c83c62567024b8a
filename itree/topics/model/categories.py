"""Which leaves belong to a codebook's categories, beside those at which their examples are observed."""

import numpy as np

from itree.labels import members, renumbered
from itree.topics.engine import NO_CATEGORY
from itree.topics.model.sample import Placed
from itree.topics.model.settings import ModelSettings

_PRIOR_EXAMPLES = 1.0  # that lie as close together as a leaf's documents do
_WHOLE = 0.7  # a codebook that stands for this share of the documents is taken to be meant for all


def leaf_categories(placed: Placed, means: np.ndarray, sizes: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """A category is as broad as its examples are scattered.

    A leaf joins one if its places are likelier under a Gaussian fitted to those examples than under the corpus's.
    `observed` has the category that each leaf is known to have.
    """
    documents, is_free = len(placed.rows), observed == NO_CATEGORY
    if documents == len(placed.places):
        return observed
    distinct = np.unique(np.c_[placed.categories, placed.directions][documents:], axis=0, return_index=True)[1]
    examples, own = placed.places[documents + distinct], renumbered(placed.categories[documents + distinct])
    counts = np.bincount(own)
    centres = members(own) @ examples / counts[:, None]
    squares, usual = (centres**2).sum(1), 1 - np.average((means**2).sum(1), weights=sizes)
    variances = ((counts * (1 - squares) + _PRIOR_EXAMPLES * usual) / (counts - 1 + _PRIOR_EXAMPLES)).clip(0.05, 0.95)
    cosines = means @ centres.T / np.sqrt(squares + 1e-9)
    distances = 2 - variances - 2 * cosines * np.sqrt(1 - variances)  # as places have the length 1
    log_odds = ModelSettings.effective_dimensions / 2 * (1 - distances / variances - np.log(variances))

    found = np.where(log_odds.max(1) > np.log(len(counts)), placed.observed[log_odds.argmax(1)], NO_CATEGORY)
    covered = _covered(placed.directions[:documents], placed.directions[documents + distinct], counts[own] > 1)
    if max(covered, sizes[~is_free].sum() / sizes.sum()) >= _WHOLE:
        found = np.where(cosines.max(1) > 0, placed.observed[cosines.argmax(1)], NO_CATEGORY)
    return np.where(is_free, found, observed)


def _covered(documents: np.ndarray, examples: np.ndarray, has_others: np.ndarray) -> float:
    """The share of the documents that the examples stand for.

    Such a document is as near to its nearest example as an example is to another, so it is the nearer half the time.
    """
    if not has_others.any():
        return 0.0
    among = examples @ examples.T
    np.fill_diagonal(among, -1)
    nearest = np.sort(among[has_others].max(1))
    return 2 * float(np.searchsorted(nearest, (documents @ examples.T).max(1)).mean()) / len(nearest)
