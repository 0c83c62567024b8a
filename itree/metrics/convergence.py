"""Whether independent chains tell the same story."""

from collections.abc import Sequence
from typing import Any

import numpy as np

Trace = Sequence[dict[str, Any]]
# None of these depends on how classes or topics are numbered.
LABEL_FREE = ("log_joint", "loss", "classes", "topics", "leaves", "large_topics", "spread", "alpha", "gamma", "zeta")
LEAST_AGREEMENT = 0.5
UNBOUNDED_R_HAT = 1000.0  # stands for infinity, which JSON lacks
_LEAST_DRAWS = 4


def late_draws(traces: Sequence[Trace], burn_in: int = 0) -> dict[str, np.ndarray]:
    """(chains, draws) for each quantity, from the last quarter of the steps, less any that are burn-in."""
    steps = min(map(len, traces))
    draws = max(min(steps // 4, steps - burn_in), 1)
    names = [name for name in LABEL_FREE if traces[0][-draws].get(name) is not None]
    return {name: np.array([[row[name] for row in trace[-draws:]] for trace in traces], float) for name in names}


def describe_chains(traces: Sequence[Trace], agreement: float | None, burn_in: int | None = 0) -> dict[str, Any]:
    """The entries of metrics.json on several chains. A `burn_in` of None says that they do not sample."""
    if agreement is None:
        return {"warnings": []}
    chains: dict[str, Any] = {"count": len(traces), "agreement": agreement, "r_hat": {}, "ess": {}}
    if burn_in is not None:
        draws = late_draws(traces, burn_in)
        chains |= _diagnostics({name: v for name, v in draws.items() if np.ptp(v) and v.shape[1] >= _LEAST_DRAWS})
    warning = (
        f"The chains disagree: their results match by only {agreement:.0%}. Trust only what has high support, and "
        "try more data or more --chains."
    )
    return {"chains": chains, "warnings": [warning] if agreement < LEAST_AGREEMENT else []}


def _diagnostics(draws: dict[str, np.ndarray]) -> dict[str, dict[str, float]]:
    """Rank-normalised split R-hat and bulk effective sample size. Draws that are all the same have neither."""
    from arviz_stats.base import array_stats  # the package's top level needs xarray

    with np.errstate(all="ignore"):
        r_hat = {name: float(np.minimum(array_stats.rhat(values), UNBOUNDED_R_HAT)) for name, values in draws.items()}
        ess = {name: float(array_stats.ess(values)) for name, values in draws.items()}
    found = {"r_hat": r_hat, "ess": ess}
    return {key: {name: v for name, v in values.items() if np.isfinite(v)} for key, values in found.items()}
