"""The model of documents' embeddings."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from nfntm.parts.batch import Batch


class EmbeddingModel(nn.Module):
    """A document's embedding is a direction x, which topic k draws with the von Mises–Fisher density ∝ exp(κ μ_k·x).

    x has the embedding's leading principal components. It counts as `length` words of the document.
    """

    mean: Tensor
    components: Tensor
    length: Tensor

    def __init__(self, shape: tuple[int, int], topics: int, hidden_size: int, concentration: float) -> None:
        """`shape` has the sizes of an embedding and of x."""
        super().__init__()
        self.concentration = concentration
        self.centres = nn.Parameter(torch.randn(topics, shape[1]))
        self.encoder = nn.Linear(shape[1], hidden_size, bias=False)
        self.register_buffer("mean", torch.zeros(shape[0]))
        self.register_buffer("components", torch.zeros(shape))
        self.register_buffer("length", torch.tensor(1.0))

    def find_components(self, embeddings: np.ndarray) -> None:
        units = normalize(torch.tensor(embeddings[embeddings.any(1)]), dim=1)
        self.mean[:] = units.mean(0)
        self.components[:] = torch.linalg.eigh((units - self.mean).T @ (units - self.mean))[1].flip(1)[
            :, : self.components.shape[1]
        ]

    def directions(self, embeddings: np.ndarray) -> Tensor:
        """x, which is 0 for a document with no embedding."""
        units = normalize(torch.tensor(embeddings).to(self.mean), dim=1)
        return normalize((units - self.mean) @ self.components, dim=1) * units.any(1, keepdim=True)

    def scaled_centres(self) -> Tensor:
        """κμ."""
        return self.concentration * normalize(self.centres, dim=1)

    def encode(self, batch: Batch) -> Tensor:
        return self.encoder(batch.directions)
