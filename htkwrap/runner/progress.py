"""Showing progress: a bar on a terminal or in a notebook, plain lines in a log, and the manifest for ``status``."""

import sys
from time import monotonic

from tqdm import tqdm

from htkwrap.runner.folder import RunFolder

TICK_SECONDS = 0.2
_MANIFEST_SECONDS = 2
_FIRST_LINE_SECONDS, _LINE_SECONDS = 10, 300  # the wait between lines doubles from one to the other


class Progress:
    """``ran`` counts the jobs that workers have ended. Jobs found in the folder say nothing about time left."""

    def __init__(self, folder: RunFolder) -> None:
        self.ran = 0
        self._folder = folder
        self._bar: tqdm | None = None
        self._began: float | None = None
        self._first: tuple[float, int] | None = None
        self._logged = 0  # ``ran`` at the last line of a log, which isn't repeated until more jobs have ended
        self._next_tick = self._next_manifest = self._next_line = 0.0

    def begin(self) -> None:
        """There is work to do."""
        self._began = monotonic()
        self._next_line = self._began + _FIRST_LINE_SECONDS
        self._folder.write_manifest()
        if sys.stderr.isatty() or "ipykernel" in sys.modules:
            self._bar = tqdm(total=1, bar_format="{percentage:3.0f}%|{bar}| {desc}", dynamic_ncols=True)

    def tick(self) -> None:
        now, status = monotonic(), self._folder.status
        if self._began is None or now < self._next_tick:
            return
        self._next_tick = now + TICK_SECONDS / 2
        if self._first is None:  # the first job also pays for starting a worker
            self._first = (now, self.ran) if self.ran else None
        elif self.ran > self._first[1]:
            seconds_a_job = (now - self._first[0]) / (self.ran - self._first[1])
            status.seconds_left = round(seconds_a_job * (status.total - status.done - status.failed))
        if now >= self._next_manifest:
            self._next_manifest = now + _MANIFEST_SECONDS
            self._folder.write_manifest()
        if self._bar is not None or (now >= self._next_line and self.ran > self._logged):
            self._logged, self._next_line = self.ran, now + min(now - self._began, _LINE_SECONDS)
            self._show()

    def close(self) -> None:
        self._folder.status.seconds_left = None
        if self._began is not None:
            self._show()
        if self._bar is not None:
            self._bar.close()

    def _show(self) -> None:
        status = self._folder.status
        if self._bar is None:
            print(status, file=sys.stderr, flush=True)
        else:
            self._bar.total, self._bar.n = status.total, status.done + status.failed
            self._bar.set_description_str(str(status))
