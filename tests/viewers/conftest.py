import pytest

from htkwrap.viewers.folder import ViewerFolder
from tests.viewers.experiment import draw_corpus, htkwrap, write_recipe


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("drawn clips")
    draw_corpus(folder)
    return folder


@pytest.fixture
def prepare(tmp_path, corpus):
    """Prepares a ``viewers`` section in tmp_path/run. ``prepare.output`` is what the command printed."""

    def run(viewers, *, fails=False, clips=corpus, **sections):
        recipe = write_recipe(tmp_path, clips, viewers, **sections)
        run.output = htkwrap("viewers", "prepare", recipe, "--out", tmp_path / "run", fails=fails)
        return ViewerFolder(tmp_path / "run")

    return run


@pytest.fixture
def page(chromium):
    with chromium.new_context() as context:
        context.set_default_timeout(20_000)
        opened, faults = context.new_page(), []
        opened.on("pageerror", lambda error: faults.append(error))
        opened.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        yield opened
        assert not faults
