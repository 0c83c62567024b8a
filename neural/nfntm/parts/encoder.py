"""From word counts to the hidden layer that a posterior reads."""

import torch
from torch import Tensor, nn

from nfntm.parts.batch import Batch, counts_times


class Encoder(nn.Module):
    """η = tanh(XW + b), with a further term for an embedding. If `damped`, X is log(1 + x), in rows of length 1."""

    def __init__(self, vocabulary_size: int, hidden_size: int, damped: bool) -> None:
        super().__init__()
        bound = vocabulary_size**-0.5
        self.damped = damped
        self.weight = nn.Parameter(torch.empty(vocabulary_size, hidden_size).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.zeros(hidden_size))

    def forward(self, batch: Batch, embedded: Tensor | float = 0) -> Tensor:
        values = batch.counts
        if self.damped:
            values = values.log1p()
            squares = batch.times(values * values, values.new_ones(batch.vocabulary_size, 1))
            values = values * squares[batch.rows, 0].rsqrt()
        return (counts_times(batch, values, self.weight) + self.bias + embedded).tanh()
