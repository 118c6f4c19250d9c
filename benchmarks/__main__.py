"""Run the benchmarks and print the tables of docs/benchmarks.md."""

import importlib
import subprocess
import sys

from benchmarks.timing import Row

TOPICS = ["constants", "chains", "coupling", "finite_size", "toolkit", "mixing", "latency"]


def quantity(value: float, unit: str) -> str:
    if unit == "s":
        scale, unit = next(
            (pair for pair in [(1, "s"), (1e-3, "ms"), (1e-6, "µs")] if value >= pair[0]),
            (1e-9, "ns"),
        )
        value /= scale
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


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


def print_table(topic: str) -> None:
    print(f"### {topic.replace('_', ' ').capitalize()}\n")
    print("| Task | Ours | Baseline | Ratio | Target |\n| --- | --- | --- | --- | --- |")
    for row in importlib.import_module(f"benchmarks.{topic}").rows():
        print(line(row), flush=True)
    print(flush=True)


if __name__ == "__main__":
    topics = sys.argv[1:] or TOPICS
    if len(topics) == 1:
        print_table(topics[0])
    else:
        # A process each, so that no topic finds code compiled by another.
        for topic in topics:
            subprocess.run([sys.executable, "-m", "benchmarks", topic], check=True)
