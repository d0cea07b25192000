import pytest

from tests.studies.small import write_study


@pytest.fixture
def small(tmp_path, monkeypatch):
    """Writes a study's small recipe and its corpus into the working folder, which is new."""
    monkeypatch.chdir(tmp_path)
    return lambda study: write_study(tmp_path, study)
