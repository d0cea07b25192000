"""File systems without flock, imitated by making it fail."""

import errno
import os
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psutil
import pytest

import htkwrap
from htkwrap.errors import HtkwrapError
from htkwrap.runner.lock import locked
from tests.recogniser.spoken import write_corpus
from tests.runner.jobs import is_gone, script, wait_until
from tests.viewers import experiment

fcntl = pytest.importorskip("fcntl")
pytestmark = pytest.mark.filterwarnings("error:flock")
CODES = [errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP]
HOLD = """
import fcntl, socket
def fail(*_): raise OSError({code}, "no flock")
if {code}: fcntl.flock = fail
if {host!r}: socket.gethostname = lambda: {host!r}
with RunFolder.open(here / "run"):
    (here / "started").touch()
    time.sleep(60)
"""


def without_flock(monkeypatch, code=errno.ENOLCK):
    def fail(*_):
        raise OSError(code, os.strerror(code))

    if code:
        monkeypatch.setattr(fcntl, "flock", fail)


@contextmanager
def other_run(tmp_path, code, host=""):
    """A process that holds tmp_path/run until it is killed. With ``code`` 0 it has flock."""
    with script(tmp_path, HOLD.format(code=code, host=host)) as process:
        try:
            wait_until((tmp_path / "started").exists)
            yield process
        finally:
            process.kill()


@pytest.fixture
def run(tmp_path):
    """Runs a small synthetic study in tmp_path/run, and returns its state."""
    recipe = write_corpus(tmp_path)
    return lambda: htkwrap.status(htkwrap.run(recipe, tmp_path / "run", jobs=1).folder).state


@pytest.mark.parametrize(("theirs", "ours"), [*zip(CODES, CODES, strict=True), (0, errno.ENOLCK), (errno.ENOLCK, 0)])
def test_a_second_run_is_refused_until_the_first_is_killed(tmp_path, monkeypatch, run, theirs, ours):
    without_flock(monkeypatch, ours)
    with other_run(tmp_path, theirs) as first:
        with pytest.raises(HtkwrapError, match="another run is using"):
            run()
        assert htkwrap.status(tmp_path / "run").state == "running"
        first.kill()
        wait_until(lambda: is_gone(first.pid))  # a zombie, as nothing has waited for it yet
        assert htkwrap.status(tmp_path / "run").state == "killed"
    assert run() == "finished"
    assert not list((tmp_path / "run").glob("*/lock.*"))


def test_a_run_killed_on_another_machine_is_named_with_the_file_to_delete(tmp_path, monkeypatch, run):
    without_flock(monkeypatch)
    with other_run(tmp_path, errno.ENOLCK, "node7") as first:
        pass
    [claim] = (tmp_path / "run").glob("*/lock.*")
    with pytest.raises(HtkwrapError, match=f"process {first.pid} on node7") as caught:
        run()
    assert f"delete {claim} " in str(caught.value)
    claim.unlink()
    assert run() == "finished"


def test_with_flock_a_run_killed_on_another_machine_blocks_nothing(tmp_path, run):
    with other_run(tmp_path, 0, "node7"):
        assert htkwrap.status(tmp_path / "run").state == "running"
    assert htkwrap.status(tmp_path / "run").state == "killed"
    assert run() == "finished"


def test_a_later_process_with_the_same_id_is_not_taken_for_the_run(tmp_path, monkeypatch):
    without_flock(monkeypatch)
    with other_run(tmp_path, errno.ENOLCK):
        monkeypatch.setattr(psutil.Process, "create_time", lambda _: time.time() + 100)
        assert htkwrap.status(tmp_path / "run").state == "killed"


def test_of_many_that_start_together_one_goes_at_a_time(tmp_path, monkeypatch):
    without_flock(monkeypatch)
    start, inside = threading.Barrier(6), []

    def enter(number):
        start.wait()
        with locked(tmp_path, "lock", wait=True):
            inside.append(number)
            time.sleep(0.02)
            seen = list(inside)
            inside.remove(number)
        return seen

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(enter, range(6))) == [[number] for number in range(6)]


@pytest.mark.parametrize("code", CODES)
def test_viewers_prepare_works_and_does_not_wait_for_another_machine(tmp_path, monkeypatch, code):
    without_flock(monkeypatch, code)
    experiment.draw_corpus(tmp_path)
    recipe = experiment.write_recipe(tmp_path, tmp_path, experiment.LETTERS)
    prepare = "viewers", "prepare", recipe, "--out", tmp_path / "run"
    experiment.htkwrap(*prepare)
    [folds] = (tmp_path / "run").rglob("folds.csv")
    with locked(folds.parent, "prepare.lock"):
        monkeypatch.setattr(socket, "gethostname", lambda: "node7")
        assert "if it has ended, delete" in experiment.htkwrap(*prepare, fails=True)
