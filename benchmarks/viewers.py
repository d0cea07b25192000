"""How the viewer commands grow with the number of stored answers. The answers are scripted.

Run from the top of the checkout: python -m benchmarks.viewers
"""

import random
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from htkwrap.formats.tables import write_table
from htkwrap.viewers.folder import ViewerFolder
from htkwrap.viewers.key import Key
from htkwrap.viewers.plan import Clip, Plan
from htkwrap.viewers.results import read_results
from htkwrap.viewers.sheets import read_sheets
from htkwrap.viewers.sitting import Sitting

CLIPS, SAT = 360, 100
PHONES = [f"p{number}" for number in range(44)]


def cpu_seconds(action: Callable[[], object]) -> float:
    start = time.process_time()
    action()
    return time.process_time() - start


def measure(folder: ViewerFolder, participants: int, words: int) -> str:
    draw = random.Random(1)
    dictionary = {
        f"W{n}": tuple(" ".join(draw.choices(PHONES, k=4)) for _ in range(1 + (n % 9 == 0))) for n in range(words)
    }
    clips = tuple(
        Clip(speaker="s", utterance=w, task="open", role="test", words=(w,), target=w, phones=dictionary[w][0].split())
        for w in list(dictionary)[:CLIPS]
    )
    plan = Plan(seed=1, tasks={"open": {}}, clips=clips, stimuli=("full",), repetitions=1, plays=1, height=720)
    plan.save(folder.plan_file)
    Key(groups={}, visemes={p: p[:2] for p in PHONES}, dictionary=dictionary, exclude=()).save(folder.key_file)
    with folder.store(write=True) as store:
        store.add_sheet("test-1", "test")
    table = folder.root / "typed.csv"
    rows = ([n + 1, *(f"w{draw.randrange(2000)}" for _ in range(participants))] for n in range(CLIPS))
    write_table(table, ["trial", *(f"P{n}" for n in range(participants))], rows)
    sitting = Sitting(folder, "test", scripted=True)

    def sit() -> None:
        for trial in range(1, SAT + 1):
            sitting.start_step("NEW", ("test", trial), 0)
            sitting.finish_step("NEW", ("test", trial), 0)
            sitting.answer("NEW", ("test", trial), "w1", None, True)
            sitting.state("NEW")

    return (
        f"{participants * CLIPS:>7,} answers, {words:>7,} words: "
        f"read sheets {cpu_seconds(lambda: read_sheets(folder, table, scripted=True)):.2f} s, "
        f"score {cpu_seconds(lambda: read_results(folder)):.2f} s, a trial {1000 * cpu_seconds(sit) / SAT:.1f} ms"
    )


if __name__ == "__main__":
    for sizes in (19, 2000), (19, 250_000), (190, 250_000):
        with TemporaryDirectory() as scratch:
            print(measure(ViewerFolder(Path(scratch)), *sizes))
