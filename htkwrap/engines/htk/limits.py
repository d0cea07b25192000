"""What HTK can't take. The limits are those of 3.4.1 as its own Makefiles build it, so a recipe runs on every build."""

from htkwrap.errors import HtkwrapError

MAX_DIMENSIONS = 1250
"""HTK 3.4.1 takes a file whose frames have over 5,000 bytes for a damaged one."""
MAX_FILE_BYTES = 2**31 - 1
"""A 32-bit program can't open a larger file."""
MAX_TRAINING_LENGTH = 2**15 - 1
"""HERest counts an utterance's frames and models in 16 bits."""
MAX_PRONUNCIATION = 256
"""The most models in a line of HVite's dictionary."""


def require(count: int, limit: int, what: str, remedy: str) -> None:
    """Refuse a ``count`` over its limit. ``what`` says what was counted, with ``{}`` in place of the count."""
    if count > limit:
        raise HtkwrapError(
            f"{what.format(f'{count:,}')}, and HTK takes at most {limit:,}. {remedy}, or use --engine builtin."
        )
