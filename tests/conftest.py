"""Fixtures for what a machine may lack: the shared data, HTK and Chromium. Every module takes the shortcuts."""

import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from tests.shortcuts import take_shortcuts

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="module", autouse=True)
def shortcuts(request):
    with pytest.MonkeyPatch.context() as patch, take_shortcuts(patch, request.path.parent.name):
        yield


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the real data in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def htk():
    """The folder that holds HTK's tools."""
    tool = shutil.which("HERest", path=os.environ.get("HTK_BIN"))
    if tool is None:
        pytest.skip("needs HTK on PATH or in HTK_BIN")
    return Path(tool).parent


@pytest.fixture(params=["builtin", "htk"])
def engine_name(request):
    if request.param == "htk":
        request.getfixturevalue("htk")
    return request.param


@pytest.fixture(scope="session")
def chromium():
    """A headless browser, driven by Playwright."""
    program = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    if program is None:
        pytest.skip("needs chromium on PATH or in CHROMIUM")
    from playwright.sync_api import sync_playwright

    quiet = [
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--disable-quic",
    ]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=[*quiet, "--disable-gpu"])
        yield browser
        browser.close()
