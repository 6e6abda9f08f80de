import os
from pathlib import Path

import pytest

REFERENCE_DATA = "INFOFLOW_REFERENCE_DATA"

# Parallel test workers already fill the cores, and BLAS threads on top of them mostly wait.
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"


@pytest.fixture(scope="session")
def reference_data():
    """The folder of other people's data sets, which are not part of the project."""
    folder = os.environ.get(REFERENCE_DATA)
    if not folder or not Path(folder).is_dir():
        pytest.skip(f"{REFERENCE_DATA} does not name the folder of reference data")
    return Path(folder)
