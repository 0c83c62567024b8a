"""Whether independent chains tell the same story."""

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Any

import numpy as np

Trace = Sequence[dict[str, Any]]
# None of these depends on how classes or topics are numbered.
LABEL_FREE = ("log_joint", "loss", "classes", "topics", "large_topics", "alpha", "gamma", "zeta")
HIGHEST_R_HAT, LEAST_AGREEMENT = 1.05, 0.75
UNBOUNDED_R_HAT = 1000.0  # stands for infinity, which JSON lacks
_LEAST_DRAWS = 4


def late_draws(traces: Sequence[Trace], burn_in: int = 0) -> dict[str, np.ndarray]:
    """(chains, draws) for each quantity, from the last quarter of the steps, less any that are burn-in."""
    steps = min(map(len, traces))
    draws = max(min(steps // 4, steps - burn_in), 1)
    names = [name for name in LABEL_FREE if traces[0][-draws].get(name) is not None]
    return {name: np.array([[row[name] for row in trace[-draws:]] for trace in traces], float) for name in names}


def describe_chains(
    traces: Sequence[Trace],
    best: int,
    results: Sequence[Any],
    agreement: Callable[[Any, Any], float],
    burn_in: int | None = 0,
) -> dict[str, Any]:
    """The entries of metrics.json on several chains. `agreement` of two of their `results` is from 0 to 1.

    A `burn_in` of None says that the chains do not sample, and so have no R-hat.
    """
    if len(traces) == 1:
        return {"warnings": []}
    draws = late_draws(traces, burn_in or 0)
    mean = float(np.mean([agreement(*pair) for pair in combinations(results, 2)]))
    chains: dict[str, Any] = {"count": len(traces), "best": best + 1, "agreement": mean, "r_hat": {}, "ess": {}}
    if burn_in is not None:
        chains |= _diagnostics({name: v for name, v in draws.items() if np.ptp(v) and v.shape[1] >= _LEAST_DRAWS})
    warnings = []
    if mean < LEAST_AGREEMENT:
        warnings.append(
            f"The chains disagree: their results match by only {mean:.0%}. Trust what several of them find, and try "
            f"more data or fewer {'classes' if 'classes' in draws else 'topics'}."
        )
    name, highest = max(chains["r_hat"].items(), key=lambda item: item[1], default=("", 0))
    if highest > HIGHEST_R_HAT:
        value = f"{highest:.2f}" if highest < UNBOUNDED_R_HAT else "unbounded, as they stand still at different values"
        warnings.append(
            f"The chains have not mixed: R-hat for {name} is {value}, and should be under {HIGHEST_R_HAT}. "
            "Do not read one of them as the posterior. Try more --sweeps with --resume, or more --chains."
        )
    return {"chains": chains, "warnings": warnings}


def _diagnostics(draws: dict[str, np.ndarray]) -> dict[str, dict[str, float]]:
    """Rank-normalised split R-hat and bulk effective sample size. Draws that are all the same have neither."""
    from arviz_stats.base import array_stats  # the package's top level needs xarray

    with np.errstate(all="ignore"):
        r_hat = {name: float(np.minimum(array_stats.rhat(values), UNBOUNDED_R_HAT)) for name, values in draws.items()}
        ess = {name: float(array_stats.ess(values)) for name, values in draws.items()}
    found = {"r_hat": r_hat, "ess": ess}
    return {key: {name: v for name, v in values.items() if np.isfinite(v)} for key, values in found.items()}


def count_range(traces: Sequence[Trace], burn_in: int) -> list[int]:
    """The central 95% of the late draws of the number of classes, or of the topics that are large enough to show."""
    draws = late_draws(traces, burn_in)
    counts = next(draws[name] for name in ("classes", "large_topics", "topics") if name in draws)
    return [int(np.quantile(counts, 0.025, method="lower")), int(np.quantile(counts, 0.975, method="higher"))]
