import pytest


@pytest.fixture
def saved(tmp_path):
    """Writes a file with exactly this text or these bytes, and returns its path."""

    def saved(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return saved
