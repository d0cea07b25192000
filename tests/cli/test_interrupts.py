import importlib
import signal
import time

import pytest
from click.testing import CliRunner

from htkwrap import api
from htkwrap.cli import main

SWALLOWS = """
import contextlib, signal
with contextlib.suppress(KeyboardInterrupt):
    signal.raise_signal(signal.SIGINT)
"""


@pytest.fixture
def usual_handler():
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, earlier)


def test_ctrl_c_stops_a_command_even_if_an_import_would_swallow_it(tmp_path, monkeypatch, usual_handler):
    (tmp_path / "swallows.py").write_text(SWALLOWS)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(api, "check", lambda *_, **__: (importlib.import_module("swallows"), time.sleep(10)))
    result = CliRunner().invoke(main, ["check", "demo"])
    assert (result.exit_code, result.stderr.strip()) == (1, "Aborted!")
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
