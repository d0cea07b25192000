"""Where a viewer experiment keeps its files, under ``viewers/`` in a run folder."""

from collections.abc import Iterable
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from pathlib import Path

from htkwrap.errors import HtkwrapError
from htkwrap.formats.outputs import Outputs
from htkwrap.runner.lock import locked
from htkwrap.runner.manifest import folder_outputs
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

    def outputs(self, force: bool, inputs: Iterable[Path] = ()) -> Outputs:
        """The run folder's outputs. Not even a link lets one replace the answers, or what gives them their meaning."""
        kept = [self.store_file, *self.root.glob("*.json"), *self.root.glob("groups/*/answers.csv")]
        return folder_outputs(self.run_folder, force, [*inputs, *kept, *self.root.glob("stimuli/*")])

    def preparing(self, *, wait: bool) -> AbstractContextManager[object]:
        """The lock that is held while the plan, the key or the stimuli change."""
        return locked(self.root, "prepare.lock", wait=wait)

    def fix(self, store: Store, plan: Plan) -> None:
        """Tie the store to a plan for good, unless another has been prepared, or is being prepared, in its place."""
        if store.plan_text() is None:
            with ExitStack() as stack:
                try:
                    stack.enter_context(self.preparing(wait=False))
                except HtkwrapError:
                    raise HtkwrapError("The test is being prepared. Try again when that has ended.") from None
                store.bind(Plan.load(self.plan_file))
        store.bind(plan)  # this refuses a plan that is not the folder's, and the transaction then stores nothing

    def fixed_plan(self, *, wait: bool = False) -> Plan | None:
        """The plan that answers or answer sheets belong to, which can no longer change.

        With ``wait``, a command that is fixing it at this moment ends first.
        """
        if not self.store_file.exists():
            return None
        with self.store(write=wait) as store:
            text = store.plan_text()
        return None if text is None else Plan.parse(text, self.store_file)

    def plan(self) -> Plan:
        if plan := self.fixed_plan():
            return plan
        if not self.plan_file.exists():
            raise HtkwrapError(f"{self.run_folder}: has no viewer experiment. Run `htkwrap viewers prepare` first.")
        return Plan.load(self.plan_file)
