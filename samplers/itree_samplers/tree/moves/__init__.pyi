from .reseating import weigh_lists
from .tokens_independent import sweep_independent
from .tokens_markov import sweep_markov
from .tokens_simultaneous import sweep_simultaneous
from .types_gibbs import sweep_types
from .types_metropolis import sweep_types_simultaneous

__all__ = [
    "sweep_independent",
    "sweep_markov",
    "sweep_simultaneous",
    "sweep_types",
    "sweep_types_simultaneous",
    "weigh_lists",
]
