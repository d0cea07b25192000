"""Starting a worker and rendering figures take most of a small run's time, so tests of other things do without."""

import pickle
from collections import deque

from threadpoolctl import threadpool_limits

from htkwrap.runner import worker

WITH_WORKERS = ("runner", "cli", "engines")
"""The folders whose tests start real worker processes."""
WITH_FIGURES = ("report", "runner", "aam")
"""The folders whose tests render their figures."""


class WorkerHere:
    """Does each job in the calling thread, from pickles as a worker process would."""

    def __init__(self):
        self.digest, self._shared, self._requests = None, None, deque()

    def submit(self, shared, request):
        if shared.digest != self.digest:
            self.digest, self._shared = shared.digest, pickle.loads(pickle.dumps(shared.value))
        self._requests.append((self._shared, pickle.loads(request)))

    def receive(self):
        try:
            return worker._perform(*self._requests.popleft())
        except Exception as error:
            return worker.Reply(failure=worker._describe(error))

    def stop(self):
        pass


def take_shortcuts(patch, folder):
    """Returns a context in which the libraries have one thread, as in a worker."""
    if folder not in WITH_WORKERS:
        patch.setattr("htkwrap.runner.pool.WorkerProcess", WorkerHere)
    if folder not in WITH_FIGURES:
        patch.setattr("matplotlib.figure.Figure.savefig", lambda canvas, path, **options: path.write_text("<svg/>"))
        patch.setattr("matplotlib.layout_engine.ConstrainedLayoutEngine.execute", lambda engine, canvas: None)
    return threadpool_limits(1)
