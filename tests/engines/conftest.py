import pytest


@pytest.fixture
def fake(tmp_path, monkeypatch):
    """Installs a shell script as a tool, in a temporary HTK_BIN."""
    folder = tmp_path / "bin"
    folder.mkdir()
    monkeypatch.setenv("HTK_BIN", str(folder))

    def install(tool, script):
        (folder / tool).write_text(f"#!/bin/sh\n{script}\n")
        (folder / tool).chmod(0o755)

    return install
