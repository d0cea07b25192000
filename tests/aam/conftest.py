import numpy as np
import pytest

from htkwrap.frontends.aam.features import build_aam
from htkwrap.recipe.aam import AamSettings
from tests.aam import faces


@pytest.fixture(scope="session")
def labelled(tmp_path_factory):
    return faces.write_labelled(tmp_path_factory.mktemp("faces") / "labelled")


@pytest.fixture(scope="session")
def aam(labelled):
    return build_aam(labelled, AamSettings())


@pytest.fixture(scope="session")
def talking():
    """Two seconds of the synthetic face: pictures and true points."""
    return faces.talk(np.arange(50) / 25)
