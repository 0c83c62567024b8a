import numpy as np
import pytest
from scipy import sparse

from itree.data.cooccurrence import npmi, presence


def test_words_that_never_meet_score_lowest():
    # Words 0 and 1 meet once in 100 documents, and word 2 meets neither.
    counts = sparse.csr_array(np.array([[1, 1, 0]] + [[1, 0, 0], [0, 1, 0]] * 49 + [[0, 0, 1]]))
    scores = npmi(presence(counts), np.array([0]), np.array([1, 2]))
    assert scores[0].tolist() == pytest.approx([np.log(0.01 / 0.25) / -np.log(0.01), -1])
