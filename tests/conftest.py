import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets."""
    if "ITREE_DATA" not in os.environ:
        pytest.skip("ITREE_DATA is not set")
    return Path(os.environ["ITREE_DATA"])
