"""What a run really computes."""

from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from htkwrap.experiment import running
from htkwrap.runner.store import Store


@contextmanager
def counting_work():
    """Gives the keys of the ``jobs`` that end and of the ``models`` that are trained. Migrated ones don't count."""
    work, migrate, add, save = SimpleNamespace(jobs=[], models=[]), running.migrate, Store.add, Store.save

    def uncounted(*arguments):
        jobs, models = len(work.jobs), len(work.models)
        migrate(*arguments)
        del work.jobs[jobs:], work.models[models:]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(running, "migrate", uncounted)
        patch.setattr(Store, "add", lambda store, key, record: work.jobs.append(key) or add(store, key, record))
        patch.setattr(Store, "save", lambda store, key, saved: work.models.append(key) or save(store, key, saved))
        yield work
