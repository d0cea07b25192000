"""Reading a corpus's clips on every core, and summing up how that went."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from threadpoolctl import threadpool_limits
from tqdm import tqdm

from htkwrap.runner.process import available_cores

Value = TypeVar("Value")
_MOST_LISTED, _SAMPLED = 10, 20


def each_clip(read: Callable[[Path], Value], clips: Sequence[Path], title: str, workers: int | None) -> list[Value]:
    """What ``read`` gives for each clip, with a progress bar."""
    with threadpool_limits(1), ThreadPoolExecutor(workers or available_cores()) as pool:
        try:
            return list(tqdm(pool.map(read, clips), title, len(clips), unit="clip", disable=None, delay=1))
        finally:
            pool.shutdown(cancel_futures=True)


def spread(clips: Sequence[Path]) -> Sequence[Path]:
    """A few clips from all over a corpus, for a quick look at it."""
    return clips[:: -(-len(clips) // _SAMPLED)]


def commonest_rate(rates: Iterable[float]) -> float:
    """The rate that most clips have, or the higher of two that tie. It is 0 if there are no clips."""
    counts = Counter(rates)
    return max(counts, key=lambda rate: (counts[rate], rate), default=0.0)


def unusable_lines(reasons: Mapping[Path, str]) -> list[str]:
    lines = [f"  {clip}: {reason}." for clip, reason in reasons.items()]
    more = [f"  and {len(lines) - _MOST_LISTED} more."] * (len(lines) > _MOST_LISTED)
    return ["Unusable:", *lines[:_MOST_LISTED], *more] if lines else []
