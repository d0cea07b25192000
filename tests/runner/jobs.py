"""Small jobs. Workers import this module by name."""

import errno
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil

from htkwrap.errors import HtkwrapError
from htkwrap.runner.execute import Runner
from htkwrap.runner.folder import RunFolder
from htkwrap.runner.job import Job, Outcome, Shared
from htkwrap.runner.keys import digest

ROOT = Path(__file__).parents[2]


def job(function, arguments=None, shared=0, reuse_key=None):
    key = digest(function.__name__, arguments, shared)
    return Job(key, f"{function.__name__} {arguments}", function, Shared(digest(shared), shared), arguments, reuse_key)


def run(path, jobs, workers=2, keep=None, **where):
    """The jobs' records, and the failures."""
    with RunFolder.open(path, keep) as folder:
        with Runner(folder, workers, **where) as runner:
            runner.run(iter(jobs))
        return [folder.store.get(job.key) for job in jobs], runner.failures


def script(tmp_path, body):
    """A user's script, with no ``__main__`` guard."""
    path = tmp_path / "script.py"
    path.write_text(
        f"import sys, signal; sys.path.append({str(ROOT)!r})\nfrom tests.runner.jobs import *\n"
        f"signal.signal(signal.SIGINT, signal.default_int_handler)\nhere = Path({str(tmp_path)!r})\n{body}"
    )
    return subprocess.Popen([sys.executable, path], stderr=subprocess.PIPE, text=True)


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return value


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def pids_in(path):
    return [int(pid) for pid in wait_until(lambda: path.exists() and path.read_text().split())]


def add(shared, number, workspace):
    if number == 0:
        print("A job's chatter must not reach the replies.", flush=True)
    return Outcome({"sum": shared + number, "pid": os.getpid(), "threads": os.environ["OPENBLAS_NUM_THREADS"]})


def write(shared, name, workspace):
    workspace.folder.mkdir(parents=True)
    (workspace.folder / "log").write_text(name)
    if name.startswith("bad"):
        raise HtkwrapError(f"HERest failed in {workspace.folder}: ERROR [+7321]")
    return Outcome({})


def train(shared, size, workspace):
    return Outcome({"reused": workspace.saved is not None}, workspace.saved or bytes(size))


def bulky(shared, number, workspace):
    return Outcome({"text": "x" * 10_000 * number})


def bug(shared, arguments, workspace):
    return Outcome({"ratio": 1 / shared})


def no_space(shared, arguments, workspace):
    raise OSError(errno.ENOSPC, "No space left on device")


def die(shared, marker, workspace):
    """Every time, or only the first time if there is a marker."""
    if marker is None or not marker.exists():
        if marker:
            marker.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return Outcome({"shared": shared})


def hang_once(shared, path, workspace):
    """Waits for a child, as for an HTK tool, and leaves the ids of the child, itself and its parent."""
    if not path.exists():
        child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"])
        path.write_text(f"{child.pid} {os.getpid()} {os.getppid()}")
        child.wait()
    return Outcome({"ended": True})
