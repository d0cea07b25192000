"""Where a viewer experiment keeps its files, under ``viewers/`` in a run folder."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from htkwrap.errors import HtkwrapError
from htkwrap.viewers.plan import Clip, FeatureSet, Plan, digest
from htkwrap.viewers.store import Store, transaction


@dataclass(frozen=True)
class Stimulus:
    """A file that viewers see. ``span_seconds`` is the part of the source video that it shows."""

    path: Path
    features: FeatureSet
    sound: bool
    span_seconds: tuple[float, float] | None


@dataclass(frozen=True)
class ViewerFolder:
    run_folder: Path

    @property
    def root(self) -> Path:
        return self.run_folder / "viewers"

    @property
    def plan_file(self) -> Path:
        return self.root / "plan.json"

    @property
    def key_file(self) -> Path:
        return self.root / "scoring.json"

    @property
    def store_file(self) -> Path:
        return self.root / "answers.sqlite"

    @property
    def export_files(self) -> tuple[Path, Path]:
        return self.root / "exported-answers.csv", self.root / "exported-trials.csv"

    def stimulus(self, clip: Clip, features: FeatureSet, *, sound: bool = False) -> Path:
        name = digest(clip.speaker, clip.utterance)[:16]
        return self.root / "stimuli" / f"{name}-{features}{'-sound' if sound else ''}.mp4"

    def store(self, *, write: bool = False) -> AbstractContextManager[Store]:
        return transaction(self.store_file, write=write)

    def fixed_plan(self) -> Plan | None:
        """The plan that answers or answer sheets belong to, which can no longer change."""
        if not self.store_file.exists():
            return None
        with self.store() as store:
            text = store.plan_text()
        return None if text is None else Plan.parse(text, self.store_file)

    def plan(self) -> Plan:
        if plan := self.fixed_plan():
            return plan
        if not self.plan_file.exists():
            raise HtkwrapError(f"{self.run_folder}: has no viewer experiment. Run `htkwrap viewers prepare` first.")
        return Plan.load(self.plan_file)
