"""Record what real HTK makes of our small seeded inputs, so that the parity tests also run without it.

From the project's root, with HTK on PATH or in HTK_BIN: ``python -m tests.engines.record_htk``.
"""

import json
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from htkwrap.engines.htk.engine import HtkEngine
from htkwrap.engines.htk.tools import find_tools
from htkwrap.formats.mlf import HEADER
from htkwrap.hmm.edits import flat_start
from htkwrap.hmm.model_files import write_models
from tests.engines.parity_cases import OPERATIONS, outcome, random_models

RECORDED = Path(__file__).parent / "recorded"
SEED = 1
GRAMMAR = """/* Every kind of bracket, and a variable used twice. */
$digit = ONE | TWO;
$name = [ MR ] LEE | KIM;
( sil ( DIAL < $digit > | CALL $name { NOW | $digit } ) sil )
"""


def run_tool(folder, tool, *arguments):
    program = find_tools([tool])[tool]
    done = subprocess.run([program, *arguments], cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0 and not done.stderr, done.stderr
    return done.stdout


def bigram_sentences(seed):
    """Of twelve words: the last never occurs, and in the second set one word is followed by all that can follow."""
    random = np.random.RandomState(seed)
    sentences = [np.minimum(random.geometric(0.3, random.randint(1, 7)), 11) - 1 for _ in range(30)]
    return {"bigram": (sentences, 12), "full-bigram": ([[0, 0, 1, 0], [1, 0, 0]], 2)}


def word_names(count):
    return [f"W{word:04}" for word in range(count)]


def run_bigram(folder, name, sentences, count):
    """Leaves NAME.arpa and NAME.slf."""
    words = word_names(count)
    entries = (
        f'"u{row}.lab"\n' + "".join(f"{words[word]}\n" for word in said) + ".\n" for row, said in enumerate(sentences)
    )
    (folder / "said.mlf").write_text(f"{HEADER}\n{''.join(entries)}")
    (folder / "words").write_text("\n".join([*words, ""]))
    (folder / "tokens").write_text("\n".join(["!ENTER", *words, "!EXIT", ""]))
    run_tool(folder, "HLStats", "-b", f"{name}.arpa", "-o", "words", "said.mlf")
    run_tool(folder, "HBuild", "-n", f"{name}.arpa", "tokens", f"{name}.slf")


def unedited_models(seed):
    """Models with gaps among their Gaussians; and flat ones before tying."""
    models = random_models(np.random.RandomState(seed), sizes=(3, 2, 3, 3), dimensions=2)
    flat = flat_start(["a", "sil", "sp"], [3, 3, 1], 1, np.zeros(2), np.ones(2), 0.01)
    flat.means[:, 0, 0] = 1, 2, 3, 4, 5, 6, 5
    flat.transitions[2, 1, 1:3] = 0.9, 0.1
    return replace(models, variance_floor=np.full(2, 1e-5)), flat


def narrow_models(seed):
    """The heaviest Gaussian of one state is very narrow. No gaps: with one, HHEd's test for narrowness never fires."""
    models = unedited_models(seed)[0]
    models.weights[:3] = 0.6, 0.3, 0.1
    models.variances[0, 0] = 1e-4
    return models


def run_edit(folder, models, commands, result, *options):
    write_models(folder / "in.mmf", models)
    (folder / "names").write_text("\n".join([*models.names, ""]))
    (folder / "edit").write_text(commands + "\n")
    run_tool(folder, "HHEd", *options, "-H", "in.mmf", "-w", result, "edit", "names")


def run_tools(folder, seed):
    """Runs the tools that the engine does without. Returns the names of the files that they wrote."""
    for name, (sentences, count) in bigram_sentences(seed).items():
        run_bigram(folder, name, sentences, count)
    run_tool(folder, "HBuild", "-t", "!ENTER", "!EXIT", "words", "loop.slf")
    (folder / "grammar").write_text(GRAMMAR)
    run_tool(folder, "HParse", "grammar", "grammar.slf")

    models, flat = unedited_models(seed)
    run_edit(folder, models, "", "text.mmf")
    run_edit(folder, models, "", "binary.mmf", "-B")
    run_edit(folder, models, "MU 4 {*.state[2-4].mix}", "split-4.mmf", "-B")
    run_edit(folder, models, "MU 7 {*.state[2-4].mix}", "split-7.mmf", "-B")
    run_edit(folder, narrow_models(seed), "MU 5 {*.state[2-4].mix}", "split-narrow.mmf", "-B")
    pauses = "AT 2 4 0.2 {sil.transP}\nAT 4 2 0.2 {sil.transP}\nAT 1 3 0.3 {sp.transP}\nTI s {sil.state[3],sp.state[2]}"
    run_edit(folder, flat, pauses, "pauses.mmf", "-B")
    shared = "TI t {(p0,p2).transP}\nTI v {p1.state[2-3].mix[1].cov}\nTI u {p1.state[2-3].mix[1].mean}\n"
    run_edit(folder, models, shared + "TI m {p2.state[2-3].mix[1]}", "shared.mmf", "-B")
    run_edit(folder, flat, "FC", "full.mmf", "-B")
    return sorted(
        path.name for path in folder.iterdir() if path.suffix in (".arpa", ".slf", ".mmf") and path.stem != "in"
    )


def as_json(value):
    return json.dumps(value, default=lambda array: array.tolist(), separators=(",", ":"))


def main():
    RECORDED.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name in run_tools(folder, SEED):
            (RECORDED / name).write_bytes((folder / name).read_bytes())
        engine = HtkEngine(folder / "job", "none")
        lines = [f'"{operation}":{as_json(outcome(operation, engine, SEED))}' for operation in OPERATIONS]
    (RECORDED / "engine.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
