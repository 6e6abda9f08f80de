import json

import pytest

from pgmpy_infoflow.cli import main


@pytest.fixture
def run(capsys):
    def run(*words, status=0):
        try:
            found = main([str(word) for word in words])
        except SystemExit as stop:
            found = stop.code
        captured = capsys.readouterr()
        assert found == status, captured.err
        return captured.err if status else captured.out

    return run


@pytest.fixture
def answer(run):
    return lambda *words: json.loads(run(*words, "--json"))
