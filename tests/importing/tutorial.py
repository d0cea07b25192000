"""The HTK tutorial's steps, from a flat start to tied word-internal triphones, with the real tools."""

import subprocess
from pathlib import Path


def run(htk, folder, command):
    tool, *arguments = command.split()
    done = subprocess.run([Path(htk) / tool, *arguments], cwd=folder, capture_output=True, text=True, check=False)
    assert not (done.returncode or done.stderr), done.stdout[-2000:] + done.stderr


def write_mlf(path, transcripts):
    entries = (f'"*/{name}.lab"\n' + "".join(f"{label}\n" for label in labels) for name, labels in transcripts.items())
    path.write_text("#!MLF!#\n" + "".join(f"{entry}.\n" for entry in entries))


def train_triphones(htk, folder, transcripts, dictionary, kind, width, mixtures=2, gain=350):
    """Leaves macros, hmmdefs and tiedlist in ``folder``, which has train.scp. ``dictionary`` gives lists of phones."""

    def write(name, lines):
        (folder / name).write_text("".join(f"{line}\n" for line in lines))

    def reestimate(labels, names, passes=2):
        for _ in range(passes):
            run(htk, folder, f"HERest -C config -I {labels} -t 250 150 1000 -s stats -S train.scp {models} {names}")

    def edit(names, commands):
        write("edit.hed", commands)
        run(htk, folder, f"HHEd {models} edit.hed {names}")

    def triphones(said):
        return [f"{a}-{b}+{c}".strip("-+") for a, b, c in zip(["", *said], said, [*said[1:], ""], strict=False)]

    def label(name, spell, pause):
        said = {
            u: [each for word in words for each in (*spell(dictionary[word][0]), *pause)]
            for u, words in transcripts.items()
        }
        write_mlf(folder / name, {u: ["sil", *units, "sil"] for u, units in said.items()})
        return sorted({unit for units in said.values() for unit in units} | {"sil"})

    models = "-H macros -H hmmdefs -M ."
    phones = sorted({phone for variants in dictionary.values() for said in variants for phone in said})
    write("config", [f"TARGETKIND = {kind}", "FORCECXTEXP = T", "ALLOWXWRDEXP = F"])
    states = [f"<STATE> {n} <MEAN> {width} {'0 ' * width} <VARIANCE> {width} {'1 ' * width}" for n in (2, 3, 4)]
    rows = "0 1 0 0 0  0 .6 .4 0 0  0 0 .6 .4 0  0 0 0 .7 .3  0 0 0 0 0"
    write(
        "proto",
        [f'~o <VECSIZE> {width} <{kind}> ~h "proto" <BEGINHMM> <NUMSTATES> 5', *states, f"<TRANSP> 5 {rows} <ENDHMM>"],
    )
    run(htk, folder, "HCompV -C config -f 0.01 -m -S train.scp -M . proto")
    options, flat = (folder / "proto").read_text().split('~h "proto"')
    write("macros", [options, (folder / "vFloors").read_text()])
    write("hmmdefs", [f'~h "{name}"{flat}' for name in (*phones, "sil")])
    write("monophones0", [*phones, "sil"])
    label("phones0.mlf", list, [])
    reestimate("phones0.mlf", "monophones0", 3)

    pause = f'~h "sp" <BEGINHMM> <NUMSTATES> 3 {states[0]} <TRANSP> 3 0 1 0  0 .9 .1  0 0 0 <ENDHMM>'
    write("hmmdefs", [(folder / "hmmdefs").read_text(), pause])
    write("monophones1", [*phones, "sil", "sp"])
    skips = ["AT 2 4 0.2 {sil.transP}", "AT 4 2 0.2 {sil.transP}", "AT 1 3 0.3 {sp.transP}"]
    edit("monophones1", [*skips, "TI silst {sil.state[3],sp.state[2]}"])
    label("phones1.mlf", list, ["sp"])
    reestimate("phones1.mlf", "monophones1")

    write("triphones1", seen := label("wintri.mlf", triphones, ["sp"]))
    phones = sorted({name.split("-")[-1].split("+")[0] for name in seen} - {"sil", "sp"})
    family = "*-{0}+*,{0}+*,*-{0},{0}".format
    edit("monophones1", ["CL triphones1", *(f"TI T_{p} {{({family(p)}).transP}}" for p in phones)])
    reestimate("wintri.mlf", "triphones1")

    every = {name for variants in dictionary.values() for said in variants for name in triphones(said)}
    write("fulllist", sorted({*every, *seen}))
    questions = [line for p in phones for line in (f'QS "L_{p}" {{ {p}-* }}', f'QS "R_{p}" {{ *+{p} }}')]
    trees = [f'TB {gain} "ST_{p}_{n}_" {{({family(p)}).state[{n}]}}' for p in phones for n in (2, 3, 4)]
    edit("triphones1", [f"RO {gain / 3.5} stats", *questions, *trees, "AU fulllist", "CO tiedlist"])
    reestimate("wintri.mlf", "tiedlist")
    for count in range(2, mixtures + 1):
        edit("tiedlist", [f"MU {count} {{*.state[2-4].mix}}"])
        reestimate("wintri.mlf", "tiedlist")
