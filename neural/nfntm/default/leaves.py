"""The leaves' vectors and sticks, and the encoder that gives each document's posterior over them."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import gelu

from itree.sticks import break_sticks

_OUTPUT_SCALE = 8.0  # so that Adam's first steps move a place only a little


class Leaves(nn.Module):
    """A stick that is far too short for one document is *closed*, and takes no further part."""

    is_open: Tensor
    categories: Tensor  # of the first sticks, which are observed and never close
    costs: Tensor  # what one more document at each leaf adds to the cost of its vector
    prior_precision: Tensor  # κ
    precision: Tensor  # which training brings to that

    def __init__(self, sticks: int, dimensions: int, hidden: int, observed: int) -> None:
        super().__init__()
        self.vectors = nn.Parameter(torch.zeros(sticks, dimensions))
        later = torch.arange(sticks - 1, -1, -1.0).clamp(min=1)
        self.fractions = nn.Parameter(-later.log())  # the logits that give even weights
        self.hidden, self.output = nn.Linear(dimensions, hidden), nn.Linear(hidden, dimensions)
        nn.init.normal_(self.hidden.weight)  # as its input has the length 1
        nn.init.zeros_(self.output.weight)
        nn.init.zeros_(self.output.bias)
        self.register_buffer("is_open", torch.ones(sticks, dtype=torch.bool))
        self.register_buffer("categories", torch.zeros(observed, dtype=torch.int64))
        self.register_buffer("costs", torch.zeros(sticks))
        self.register_buffer("prior_precision", torch.ones(()))
        self.register_buffer("precision", torch.ones(()))

    def weights(self) -> Tensor:
        """β, of the open sticks. The last takes what is left."""
        fractions = self.fractions[self.is_open][:-1].sigmoid()
        return break_sticks(fractions) if len(fractions) else self.fractions.new_ones(1)

    def scores(self, places: Tensor) -> Tensor:
        """log β_k − κ‖y − μ_k‖²/2, less the term in y alone."""
        vectors = self.vectors[self.is_open]
        return self.precision * (places @ vectors.T - vectors.square().sum(1) / 2) + (self.weights() + 1e-20).log()

    def forward(self, directions: Tensor) -> Tensor:
        """The encoder: log q(z), from a document's own direction. Its last layer shares the leaves' vectors."""
        places = directions + self.output(gelu(self.hidden(directions))) / _OUTPUT_SCALE
        return (self.scores(places) - self.costs[self.is_open]).log_softmax(1)

    @torch.no_grad()
    def keep(self, kept: Tensor | np.ndarray) -> None:
        """Close the other open sticks. The weights of the rest keep their proportions."""
        weights = self.weights()[kept]
        self.is_open[self.is_open.clone()] = torch.as_tensor(kept, device=weights.device)
        self.fractions[self.is_open] = (weights / weights.flip(0).cumsum(0).flip(0)).logit(1e-6)
