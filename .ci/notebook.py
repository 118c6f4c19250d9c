"""Execute a notebook in its own folder."""

import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient

path = Path(sys.argv[1])
client = NotebookClient(nbformat.read(path, as_version=4), timeout=600)
# Its stand-in for Output widgets writes to the kernel mid-cell, which can hang the run.
client.comm_open_handlers.clear()
client.execute(cwd=path.parent)
print(f"executed {path}")
