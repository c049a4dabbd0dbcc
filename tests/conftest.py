import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    """The folder of published data sets, which is not part of this repository."""
    folder = Path(os.environ.get("WHERENEXT_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the real data sets are absent; set WHERENEXT_DATA to their folder")
    return folder
