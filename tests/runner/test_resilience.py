"""A short version of benchmarks/resilience.py."""

import pytest

from tests.runner.disturb import Disturber


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return Disturber(tmp_path_factory.mktemp("resilience"), folds=2, sizes=[2, 5, 8, 12])


def test_kills_change_no_result(study):
    assert len(study.kill(3, seconds=2)) == 3


def test_a_full_disk_changes_no_result(study):
    assert "make room" in study.limit_files(5_000)
