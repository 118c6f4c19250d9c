"""Run a README's examples in the current folder, with the package that this Python has."""

import doctest
import re
import subprocess
import sys
from pathlib import Path

readme = Path(sys.argv[1])
commands = re.findall(r"^potts-surrogate .*", readme.read_text("utf-8"), re.MULTILINE)
for command in commands:
    print("$", command, flush=True)
    subprocess.run(command, shell=True, check=True)

flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
failed, tried = doctest.testfile(
    str(readme), module_relative=False, optionflags=flags, encoding="utf-8"
)
if failed or not (tried and commands):
    sys.exit(f"{readme}: {len(commands)} commands and {tried} lines of Python, {failed} wrong")
