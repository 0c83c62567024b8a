import numpy as np

def scores(weights: np.ndarray, atoms: np.ndarray, templates: np.ndarray, classes: int) -> np.ndarray: ...
def train_epoch(
    weights: np.ndarray,
    squares: np.ndarray,
    atoms: np.ndarray,
    templates: np.ndarray,
    classes: int,
    starts: np.ndarray,
    answers: np.ndarray,
    order: np.ndarray,
    rate: float,
) -> None: ...
