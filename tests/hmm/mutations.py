"""Damaged copies of a file, for property tests."""

from hypothesis import strategies as st


@st.composite
def mutated(draw, content, pieces):
    """``content`` with a few stretches dropped, repeated or replaced by random bytes or by one of ``pieces``."""
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(content)))
        end = start + draw(st.sampled_from([0, 1, 2, 8, 40, len(content)]))
        filling = draw(st.sampled_from([b"", 2 * content[start:end], *pieces]) | st.binary(max_size=2))
        content = content[:start] + filling + content[end:]
    return content
