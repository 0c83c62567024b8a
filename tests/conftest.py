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


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets."""
    if "ITREE_DATA" not in os.environ:
        pytest.skip("ITREE_DATA is not set")
    return Path(os.environ["ITREE_DATA"])
