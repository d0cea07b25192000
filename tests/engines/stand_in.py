"""A stand-in for HTK's tools: it records what a real tool is given and writes, or checks the one and replays the other.

    python stand_in.py record LOG FOLDER_OF_REAL_TOOLS TOOL ARGUMENT...
    python stand_in.py replay LOG RECORDING TOOL ARGUMENT...

Recording adds the call to LOG as a line of JSON. Replaying adds the number of the recording's line that it used.
Calls are matched by content, so their order and the numbers of their steps don't matter.
It starts once for each command, so it imports little, and not pathlib.
"""

# ruff: noqa: PTH112, PTH113, PTH123, PTH208
import binascii
import json
import math
import os
import re
import struct
import sys
import zlib

TOLERANCE = 1e-5
"""Relative and absolute. Processors round the last digits of the numbers in HTK's inputs differently."""
OUTPUT_OPTIONS = {"HCompV": "-M", "HERest": "-M", "HInit": "-M", "HRest": "-M", "HVite": "-i"}


def read(name):
    with open(name, "rb") as file:
        return file.read()


def without_step_numbers(text):
    return re.sub(r"\bstep\d+-", "step-", text)


def as_text(name):
    """An input file's words. A binary MMF is one that HTK wrote, and must come back unchanged."""
    content = read(name)
    if name.endswith(".htk"):
        header, values = struct.unpack(">iihh", content[:12]), struct.iter_unpack(">f", content[12:])
        return " ".join([*map(str, header), *(f"{value:.7g}" for (value,) in values)])
    if b"\0" in content:
        return f"binary-{zlib.crc32(content):08x}"
    return without_step_numbers(re.sub(r"(?m)^# .*\n", "", content.decode()))


def given(tool, arguments):
    """The command, and the files that it or its script file names."""
    names = [name for name in arguments if os.path.isfile(name)]
    if "-S" in arguments:
        names += dict.fromkeys(re.findall(r"=(.*)\[", read(arguments[arguments.index("-S") + 1]).decode()))
    command = without_step_numbers(" ".join([tool, *arguments]))
    return {"command": command, "files": {without_step_numbers(name): as_text(name) for name in names}}


def output_place(tool, arguments):
    """The folder or file to which the tool is told to write, if any."""
    return arguments[arguments.index(OUTPUT_OPTIONS[tool]) + 1] if OUTPUT_OPTIONS.get(tool) in arguments else None


def files_at(place):
    if place and os.path.isdir(place):
        return {f"{place}/{name}" for name in os.listdir(place)}
    return {place} if place and os.path.isfile(place) else set()


def record(real_tools, tool, arguments):
    import subprocess

    call, place = given(tool, arguments), output_place(tool, arguments)
    before = files_at(place)
    printed = subprocess.run([f"{real_tools}/{tool}", *arguments], stdout=subprocess.PIPE, text=True, check=True).stdout
    if "-V" in arguments:
        printed = re.search(rf"(?m)^{tool} +\S+", printed)[0] + "\n"
    sys.stdout.write(printed)
    wrote = {
        name.removeprefix(place): binascii.b2a_base64(read(name), newline=False).decode()
        for name in sorted(files_at(place) - before)
    }
    return json.dumps({**call, "printed": printed, "wrote": wrote})


def same_word(ours, recorded):
    try:
        return ours == recorded or math.isclose(float(ours), float(recorded), rel_tol=TOLERANCE, abs_tol=TOLERANCE)
    except ValueError:
        return False


def differences(call, recorded):
    """One sentence for each file that is not as it was recorded."""
    for name in dict.fromkeys([*recorded["files"], *call["files"]]):
        ours, theirs = (
            [*side["files"].get(name, "NO-FILE").replace("\n", " NEWLINE ").split(), "THE-END"]
            for side in (call, recorded)
        )
        for word, expected in zip(ours, theirs, strict=False):
            if not same_word(word, expected):
                yield f"{name} has {word} in place of {expected}."
                break


def replay(recording, tool, arguments):
    call, near_misses = given(tool, arguments), []
    for number, line in enumerate(read(recording).splitlines()):
        if (recorded := json.loads(line))["command"] != call["command"]:
            continue
        if found := list(differences(call, recorded)):
            near_misses.append(found)
            continue
        for name, content in recorded["wrote"].items():
            with open(output_place(tool, arguments) + name, "wb") as file:
                file.write(binascii.a2b_base64(content))
        sys.stdout.write(recorded["printed"])
        return str(number)
    nearest = " ".join(min(near_misses, key=len, default=["No such command was recorded."]))
    sys.exit(f"Not as recorded: {nearest} If that is meant, run python -m tests.engines.recorded_jobs.")


if __name__ == "__main__":
    mode, log, source, tool, *arguments = sys.argv[1:]
    entry = {"record": record, "replay": replay}[mode](source, tool, arguments)
    with open(log, "a") as file:
        file.write(entry + "\n")
