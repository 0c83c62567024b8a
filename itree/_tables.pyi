import numpy as np
from numpy.typing import ArrayLike

def sample_table_counts(customers: ArrayLike, mass: ArrayLike, rng: np.random.Generator) -> np.ndarray: ...
