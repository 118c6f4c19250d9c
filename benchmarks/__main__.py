"""Run the benchmarks and print the tables of docs/benchmarks.md."""

import importlib
import subprocess
import sys
from collections.abc import Iterable, Iterator

from benchmarks.timing import Row, quantity

TOPICS = [
    *("constants", "finite_size", "chains", "calibrate", "equilibrium", "mixing", "mean_field"),
    *("coupling", "fit", "toolkit", "time_dependent", "latency"),
]


def line(row: Row) -> str:
    cells = [row.task, quantity(row.ours, row.unit), "", "", ""]
    if row.baseline is not None:
        ratio = row.baseline / row.ours
        cells[2] = f"{row.baseline_name}: {quantity(row.baseline, row.unit)}"
        cells[3] = quantity(ratio, "×").replace(" ", "")
        if row.target is not None:
            verdict = "" if ratio >= row.target else " **missed**"
            cells[4] = quantity(row.target, "×").replace(" ", "") + verdict
    return "| " + " | ".join(cells) + " |"


def comparisons(rows: Iterable[Row]) -> Iterator[str]:
    yield "| Task | Ours | Baseline | Ratio | Target |\n| --- | --- | --- | --- | --- |"
    yield from map(line, rows)


def print_table(topic: str) -> None:
    print(f"### {topic.replace('_', ' ').capitalize()}\n")
    module = importlib.import_module(f"benchmarks.{topic}")
    for text in module.table() if topic == "latency" else comparisons(module.rows()):
        print(text, flush=True)
    print(flush=True)


if __name__ == "__main__":
    topics = sys.argv[1:] or TOPICS
    if len(topics) == 1:
        print_table(topics[0])
    else:
        # A process each, so that no topic finds code compiled by another.
        for topic in topics:
            subprocess.run([sys.executable, "-m", "benchmarks", topic], check=True)
