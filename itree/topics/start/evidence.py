"""Whether two groups of documents differ by more than a search would find in noise."""

import numpy as np
from scipy.special import betaln, xlogy

_CONCENTRATIONS = (0.3, 1, 3, 10, 30, 100, 300)
_MIXTURE_STEPS, _MOST_OF_A_BLEND, _LEAST_COSINE = 20, 0.8, 0.3
_MOST_UNEXPLAINED = 0.13  # of what a mixture gains over the corpus's frequencies


def split_evidence(present: np.ndarray, sides: list[np.ndarray], embeddings: np.ndarray | None, charge: float) -> float:
    """The log Bayes factor for two groups against one, in nats, if `charge` is 1.

    `present` counts each side's documents with each word, and `sides` marks those documents. Saying which side each is
    on costs its entropy, which no search of noise can pay for. `charge` is the share of that cost that is asked.
    """
    sizes = np.array([side.sum() for side in sides])
    gain = word_evidence(present)
    if embeddings is not None:
        gain = max(gain, _embedding_evidence(*(embeddings[side] for side in sides)))
    return gain + charge * float(xlogy(sizes, sizes / sizes.sum()).sum())


def word_evidence(present: np.ndarray) -> float:
    """Σ_w log B(cp + a_w, cq + b_w) / (B(cp, cq) p^a_w q^b_w), for the best of some concentrations c.

    Word w occurs a_w times on one side and b_w on the other, and p and q are the sides' shares of all words. Either
    each word has shares of its own, drawn from Beta(cp, cq), or all have p and q.
    """
    first, second = present[:, present.any(0)].astype(float)
    if not first.any() or not second.any():
        return 0.0
    p = first.sum() / (first.sum() + second.sum())
    together = first.sum() * np.log(p) + second.sum() * np.log(1 - p)
    apart = ((betaln(c * p + first, c * (1 - p) + second) - betaln(c * p, c * (1 - p))).sum() for c in _CONCENTRATIONS)
    return float(max(apart) - together)


def is_blend(own: np.ndarray, others: np.ndarray, cosines: np.ndarray, documents: int) -> bool:
    """Whether a mixture of other groups explains these word counts nearly as well as their own frequencies do.

    Few words would let any mixture pass, so the group must also lie near those others, by its `cosines` with them.
    The search chose the documents, which is worth about a bit for each.
    """
    sizes, used = others.sum(1), own > 0
    rows, weights = others / sizes[:, None], np.full(len(others), 1 / len(others))
    columns = rows[:, used]
    for _ in range(_MIXTURE_STEPS):
        weights = weights * (columns @ (own[used] / (weights @ columns + 1e-12))) / own.sum()
    if not 0 < weights.max() <= _MOST_OF_A_BLEND or weights @ cosines < _LEAST_COSINE:
        return False
    effective_size = 1 / (weights**2 / sizes).sum()
    unexplained = word_evidence(np.array([own, effective_size * weights @ rows])) - documents * np.log(2)
    explained = own[used] @ np.log((weights @ columns + 1e-12) / (sizes @ columns / sizes.sum() + 1e-12))
    return unexplained <= _MOST_UNEXPLAINED * explained


def _embedding_evidence(first: np.ndarray, second: np.ndarray) -> float:
    """Two Gaussians against one, along the line between the means, less BIC's charge for a second mean."""
    line = first.mean(0) - second.mean(0)
    places, documents = (first @ line, second @ line), len(first) + len(second)
    within = sum(len(each) * each.var() for each in places) / documents
    gain = documents / 2 * np.log((np.concatenate(places).var() + 1e-12) / (within + 1e-12))
    return float(gain - len(line) / 2 * np.log(documents))
