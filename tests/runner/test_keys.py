import hashlib

import numpy as np
import pytest

from htkwrap.ragged import Ragged
from htkwrap.recipe.base import Section
from htkwrap.runner.keys import digest


def test_the_encoding_is_fixed():
    assert digest("a", 1) == hashlib.sha256(b"(2:s1:an1;").hexdigest()


def test_different_values_differ():
    values = [None, "None", 1, "1", 1.5, b"1", ("a", "b"), ("ab",), (("a",), "b"), {"a": "b"}, {"a", "b"}, (), ""]
    values += [np.zeros(4), np.zeros((2, 2)), np.zeros(4, np.int64), np.zeros((0, 2))]
    values += [Ragged.of([[1], [2, 3]]), Ragged.of([[1, 2], [3]])]
    assert len(set(map(digest, values))) == len(values)


def test_order_and_memory_layout_do_not_matter():
    array = np.arange(6).reshape(2, 3)
    assert digest({"a": 1, "b": array}, [np.int32(3)]) == digest({"b": np.asfortranarray(array), "a": 1}, (3,))


def test_a_new_setting_left_at_its_default_changes_no_key():
    class Old(Section):
        states: int = 3

    class New(Old):
        floor: float = 0.01

    assert digest(Old(states=5)) == digest(New(states=5, floor=0.01)) != digest(New(states=5, floor=0.1))


def test_unknown_objects_are_refused():
    with pytest.raises(TypeError, match="ndarray"):
        digest(np.array([object()]))
