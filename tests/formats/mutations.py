"""Damaged copies of a good file, for checking that a parser refuses them with a message or reads them."""

from hypothesis import strategies as st

from htkwrap.errors import HtkwrapError

_INSERTS = [*(bytes([byte]) for byte in b"\0\n\r\t \"'\\,;.:#-[]{}()*&!/019e\xff"), b"nan", b"1e999", b"9" * 5000]


@st.composite
def mutated(draw, original: bytes):
    data = original
    for _ in range(draw(st.integers(1, 4))):
        at, length = draw(st.integers(0, len(data))), draw(st.sampled_from([0, 0, 1, 1, 2, 7, len(data)]))
        data = data[:at] + draw(st.sampled_from([b"", data[at : at + 9], *_INSERTS])) + data[at + length :]
    return data


def read_or_refuse(read, path, data):
    """What ``read`` makes of the data, or None if it refuses with a message that names the file."""
    path.write_bytes(data)
    try:
        return read(path)
    except HtkwrapError as error:
        assert path.name in str(error)
        return None


odd_names = st.one_of(
    st.sampled_from(["'EM", "WHAT'S", "42", "-5", "1E5", ".", "CAFÉ", "A\\B", "'N'", '"Q', "#X", "///", "=1+1", "A\\"]),
    st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=6),
)
