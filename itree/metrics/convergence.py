"""Whether independent chains tell the same story."""

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Any

import numpy as np

Trace = Sequence[dict[str, Any]]
# None of these depends on how classes or topics are numbered.
LABEL_FREE = ("log_joint", "loss", "classes", "topics", "alpha", "gamma", "zeta")
HIGHEST_R_HAT, LEAST_AGREEMENT = 1.05, 0.75
_LEAST_DRAWS = 4


def late_draws(traces: Sequence[Trace]) -> dict[str, np.ndarray]:
    """(chains, draws) for each quantity, from the last quarter, which follows every burn-in."""
    draws = max(min(map(len, traces)) // 4, 1)
    names = [name for name in LABEL_FREE if name in traces[0][0]]
    return {name: np.array([[row[name] for row in trace[-draws:]] for trace in traces], float) for name in names}


def describe_chains(
    traces: Sequence[Trace], best: int, results: Sequence[Any], agreement: Callable[[Any, Any], float]
) -> dict[str, Any]:
    """The entries of metrics.json on several chains. `agreement` of two of their `results` is from 0 to 1."""
    if len(traces) == 1:
        return {"warnings": []}
    draws, sampled = late_draws(traces), "log_joint" in traces[0][0]
    mean = float(np.mean([agreement(*pair) for pair in combinations(results, 2)]))
    chains = {"count": len(traces), "best": best + 1, "agreement": mean, "r_hat": {}, "ess": {}}
    if sampled and draws["log_joint"].shape[1] >= _LEAST_DRAWS:
        chains |= _diagnostics({name: values for name, values in draws.items() if np.ptp(values)})
    highest = max(chains["r_hat"].values(), default=0)  # type: ignore[attr-defined]
    warnings = []
    if mean < LEAST_AGREEMENT:
        warnings.append(
            f"The chains disagree: their results match by only {mean:.0%}. Trust what several of them find, and try "
            f"more data or fewer {'classes' if 'classes' in draws else 'topics'}."
        )
    if highest > HIGHEST_R_HAT:
        warnings.append(
            f"The chains have not mixed: R-hat is {highest:.2f}, and should be under {HIGHEST_R_HAT}. "
            "Do not read one of them as the posterior. Try more --sweeps with --resume, or more --chains."
        )
    return {"chains": chains, "warnings": warnings}


def _diagnostics(draws: dict[str, np.ndarray]) -> dict[str, dict[str, float]]:
    """Rank-normalised split R-hat and bulk effective sample size. Chains that stand still apart have no R-hat."""
    from arviz_stats.base import array_stats  # the package's top level needs xarray

    with np.errstate(all="ignore"):
        found = {
            key: {name: float(function(values)) for name, values in draws.items()}
            for key, function in (("r_hat", array_stats.rhat), ("ess", array_stats.ess))
        }
    return {key: {name: v for name, v in values.items() if abs(v) < 1e6} for key, values in found.items()}
