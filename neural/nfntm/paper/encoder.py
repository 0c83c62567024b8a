"""From word counts to the hidden layer that a posterior reads."""

import torch
from torch import Tensor, nn

from nfntm.batch import Batch, counts_times


class Encoder(nn.Module):
    """η = tanh(XW + b)."""

    def __init__(self, vocabulary_size: int, hidden_size: int) -> None:
        super().__init__()
        bound = vocabulary_size**-0.5
        self.weight = nn.Parameter(torch.empty(vocabulary_size, hidden_size).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.zeros(hidden_size))

    def forward(self, batch: Batch) -> Tensor:
        return (counts_times(batch, batch.counts, self.weight) + self.bias).tanh()
