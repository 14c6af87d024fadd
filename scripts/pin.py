"""Writes the exact version of every dependency into pyproject.toml.

    uv run --no-project scripts/pin.py                           # after changing a dependency
    uv run --no-project scripts/pin.py --upgrade-package openai  # or --upgrade, for all
    uv run --no-project scripts/pin.py --check                   # changes nothing

What Tamago needs to run goes in the extra `pinned`, which travels with the package to pip, the
image and `brew`. The rest (other extras, development tools) goes in uv's constraints. `uv run`
obeys both lists. A version stays as it is for as long as it fits.
"""

import json
import re
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

PYPROJECT = Path(__file__).resolve().parent.parent / "pyproject.toml"


def resolve(needs, preferred, *options):
    """Gives the pins that satisfy `needs` on every system and every supported Python."""
    with tempfile.TemporaryDirectory() as scratch:
        pins = Path(scratch, "pins.txt")
        pins.write_text("\n".join(preferred))
        command = ["uv", "pip", "compile", "-", "--quiet", "--universal", "--python-version=3.11"]
        command += ["--no-header", "--no-annotate", f"--output-file={pins}", *options]
        # In the scratch folder, uv does not take today's pins for constraints.
        if subprocess.run(command, input="\n".join(needs), text=True, cwd=scratch).returncode:
            sys.exit("The dependencies cannot be resolved. Nothing was changed.")
        return pins.read_text().splitlines()


def with_list(text, key, pins):
    """Gives the TOML `text` with `pins` as the list named `key`."""
    lines = "".join(f"    {json.dumps(pin)},\n" for pin in pins)
    return re.sub(rf"(?ms)^{key} = \[\n.*?^\]", lambda _: f"{key} = [\n{lines}]", text)


def name_of(pin):
    return pin.partition("==")[0]


def main(options):
    text = PYPROJECT.read_text()
    settings = tomllib.loads(text)
    required = settings["project"]["dependencies"]
    extras = settings["project"]["optional-dependencies"]
    before = extras.pop("pinned") + settings["tool"]["uv"]["constraint-dependencies"]
    groups = [*extras.values(), *settings["dependency-groups"].values()]
    optional = [need for group in groups for need in group if not need.startswith("tamago[")]

    checking = options == ["--check"]
    everything = resolve(required + optional, before, *([] if checking else options))
    to_run = resolve(required, everything)
    names = set(map(name_of, to_run))
    others = [pin for pin in everything if name_of(pin) not in names]

    pinned = with_list(with_list(text, "pinned", to_run), "constraint-dependencies", others)
    if not checking:
        PYPROJECT.write_text(pinned)
    elif pinned != text:
        changed = ", ".join(sorted(set(before) ^ {*to_run, *others}))
        sys.exit(f"Out of date: {changed}. Run `uv run --no-project scripts/pin.py`.")


if __name__ == "__main__":
    main(sys.argv[1:])
