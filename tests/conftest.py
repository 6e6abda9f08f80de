import os
from pathlib import Path

import pytest

REFERENCE_DATA = "INFOFLOW_REFERENCE_DATA"


@pytest.fixture(scope="session")
def reference_data():
    """The folder of other people's data sets, which are not part of the project."""
    folder = os.environ.get(REFERENCE_DATA)
    if not folder or not Path(folder).is_dir():
        pytest.skip(f"{REFERENCE_DATA} does not name the folder of reference data")
    return Path(folder)
