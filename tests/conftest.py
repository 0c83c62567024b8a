import os
from pathlib import Path

import pytest
from hypothesis import settings

# Set before NumPy or torch loads. Test processes that each spin a thread on every core are several times slower.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# Chains stay in the test's process unless it asks for workers, each of which takes seconds to start.
os.environ.setdefault("LOKY_MAX_CPU_COUNT", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """One process starts on nFNTM while the other compiles the samplers, which both would otherwise do."""
    items.sort(key=lambda item: not item.path.name.startswith(("test_nfntm", "test_torchrun")))


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets."""
    if "ITREE_DATA" not in os.environ:
        pytest.skip("ITREE_DATA is not set")
    return Path(os.environ["ITREE_DATA"])


@pytest.fixture(autouse=True)
def few_figures(request, monkeypatch):
    """Drawing takes most of a tiny run's time, so only the tests of pages do it."""
    if "pages" not in request.module.__name__:
        monkeypatch.setattr("itree.report.report.as_data_url", lambda figure: "")
