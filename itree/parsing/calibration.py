"""Turns a model's probabilities into chances of being right, as measured on sentences that it never saw."""

import numpy as np
from scipy.special import expit, logit

from itree.parsing.words import Words


def signs(probabilities: np.ndarray, words: Words, is_unknown: np.ndarray) -> np.ndarray:
    """What tells whether a choice is right: its probability, and how strange its word and its sentence are."""
    odds, sentence = logit(probabilities.clip(1e-3, 1 - 1e-4)), words.first.cumsum() - 1
    lengths = np.bincount(sentence)[sentence]
    doubt = np.bincount(sentence, 1 - probabilities)[sentence] / lengths
    strange = np.bincount(sentence, is_unknown)[sentence] / lengths
    of_sentence = doubt, strange, np.log(lengths)
    return np.column_stack([odds, odds.clip(0, 3), is_unknown, odds * is_unknown, *of_sentence])


class Calibration:
    """A logistic regression. With too few right or wrong choices to learn from, it changes nothing."""

    def __init__(self, signs: np.ndarray, is_right: np.ndarray) -> None:
        from sklearn.linear_model import LogisticRegression

        self._weights, self._intercept = np.eye(signs.shape[1])[0], 0.0
        if min(is_right.sum(), (~is_right).sum()) >= 10:
            fitted = LogisticRegression(solver="newton-cholesky").fit(signs, is_right)
            self._weights, self._intercept = fitted.coef_[0], float(fitted.intercept_[0])

    def __call__(self, signs: np.ndarray) -> np.ndarray:
        return expit(signs @ self._weights + self._intercept)
