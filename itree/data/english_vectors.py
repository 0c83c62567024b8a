"""An embedding of English texts that needs no download: the token vectors that the wordllama package installs."""

from collections.abc import Sequence
from functools import cache
from importlib.metadata import distribution
from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

DIMENSIONS = 256
_TOKENIZER = "wordllama/tokenizers/l2_supercat_tokenizer_config.json"
_VECTORS = "wordllama/weights/l2_supercat_256.safetensors"


@cache
def _installed() -> tuple[Any, np.ndarray]:
    """Read as files, since importing wordllama configures logging, and its loader may go to the network."""
    from safetensors.numpy import load_file
    from tokenizers import Tokenizer

    locate = distribution("wordllama").locate_file
    (vectors,) = load_file(str(locate(_VECTORS))).values()
    return Tokenizer.from_file(str(locate(_TOKENIZER))), vectors.astype(np.float32)


def embed_english(texts: Sequence[str]) -> np.ndarray:
    """The direction of Σ √n_t v_t over a text's tokens t, in lower case; or zeros for no text."""
    tokenizer, vectors = _installed()
    pieces = [text.lower().split() for text in texts]
    # No token spans a space, so each distinct piece is cut only once.
    tokens = {
        piece: tokenizer.encode(piece.encode(errors="replace").decode(), add_special_tokens=False).ids
        for piece in set(chain.from_iterable(pieces))
    }
    ids = [list(chain.from_iterable(map(tokens.__getitem__, own))) for own in pieces]
    starts = np.cumsum([0, *map(len, ids)])
    entries = np.ones(starts[-1], np.float32), np.fromiter(chain.from_iterable(ids), np.int32), starts
    counts = sparse.csr_array(entries, (len(texts), len(vectors)))
    counts.sum_duplicates()
    return normalize(counts.sqrt() @ vectors)
