import numpy as np

def scores(weights: np.ndarray, atoms: np.ndarray, templates: np.ndarray, parts: int) -> np.ndarray: ...
def train_epoch(
    weights: np.ndarray,
    squares: np.ndarray,
    atoms: np.ndarray,
    templates: np.ndarray,
    first_part: np.ndarray,
    part: np.ndarray,
    parts: int,
    offsets: np.ndarray,
    starts: np.ndarray,
    answers: np.ndarray,
    order: np.ndarray,
    rate: float,
) -> None: ...
