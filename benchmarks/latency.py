"""The wait for every public function and command, on inputs that nothing was tuned to.

`python -m benchmarks.latency calibration.verify` lists the calls of one function.
"""

import json
import os
import re
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from itertools import product

import numpy as np

import calibration
import surrogate
from benchmarks.latency_cases import COMMANDS, FUNCTIONS
from benchmarks.timing import COMMAND, one_time, quantity
from calibration.setting import Setting

CHAINS = [("sw", 7), ("cm", 2.1), ("cm", 100), ("glauber", 7), ("glauber", 100)]
PATIENCE = 2  # seconds; a call that outlasts it is stopped


class Inputs(dict):
    """The names that a call may use. Those that cost time are made only on request."""

    def __init__(self, dynamics: str, q: float, n: float, near: str) -> None:
        u, c, s = map(float, surrogate.thresholds(q))
        beta = {"u": u + (s - u) / 100, "c": c, "s": s - (s - u) / 100}[near]
        self.setting = Setting.of(dynamics, q=q, n=n, beta=beta)
        colours = np.arange(1, round(q) + 1)
        super().__init__(dynamics=dynamics, q=q, n=n, beta=beta, colours=colours / colours.sum())
        self.update(shares=np.linspace(0, 1, 1000), dt=0.1 if dynamics == "glauber" else 1)
        self.update(calibration=calibration, surrogate=surrogate)

    def prepare(self, names: set[str]) -> None:
        if "start" in names:
            self["start"] = self.setting.start_at(0)
        if names & {"z", "paths"}:
            z = self["z"] = self.setting.surrogate
            self["window"] = tuple(np.array([-10, 10]) * z.initial().variance ** 0.5)
        if "paths" in names:
            options = {"steps": 100, "dt": self["dt"], "runs": 1000, "rng": 1}
            self["paths"] = surrogate.sample_paths(z, z.initial(), **options).values


def distinct_inputs(names: set[str]) -> Iterator[tuple]:
    """Only those that the call can tell apart."""
    whole = bool(names & {"z", "paths"})
    matters = whole or "dynamics" in names, True, "n" in names, whole or "beta" in names
    seen = set()
    for (dynamics, q), n, near in product(CHAINS, [50, 1e11], "cus"):
        case = dynamics, q, n, near
        if (key := tuple(x for x, kept in zip(case, matters, strict=True) if kept)) not in seen:
            seen.add(key)
            yield case


def time_is_up(*_: object) -> None:
    raise TimeoutError


def calls(name: str) -> Iterator[dict]:
    """The first is a small one, which bears the cost of loading modules and compiled code."""
    source = f"{name}({FUNCTIONS[name]})"
    names = set(re.findall(r"\b\w+\b(?!=)", source))
    signal.signal(signal.SIGALRM, time_is_up)
    for number, case in enumerate([("sw", 5, 300, "c"), *distinct_inputs(names)]):
        inputs, outcome = Inputs(*case), "done"
        inputs.prepare(names)
        began = time.perf_counter()
        signal.alarm(PATIENCE if number else 0)
        try:
            eval(source, dict(inputs))
        except ValueError as error:
            outcome = f"refused: {error}"
        except TimeoutError:
            outcome = "stopped"
        signal.alarm(0)
        seconds = time.perf_counter() - began
        for thread in threading.enumerate():
            if thread.name.startswith("ThreadPool"):
                thread.join()
        yield {"case": case, "seconds": seconds, "outcome": outcome}


def function_line(name: str) -> str:
    with subprocess.Popen(
        [sys.executable, "-m", __spec__.name, name], stdout=subprocess.PIPE
    ) as child:
        cold = one_time(child.stdout.readline)
        later = [json.loads(line) for line in child.stdout]
    assert child.returncode == 0
    done = [call["seconds"] for call in later if call["outcome"] == "done"]
    others = [call["outcome"].split(":")[0] for call in later if call["outcome"] != "done"]
    times = cold, statistics.median(done), max(done)
    notes = "; ".join(f"{others.count(kind)} {kind}" for kind in sorted(set(others)))
    cells = f"`{name.split('.')[1]}`", *(quantity(t, "s") for t in times), str(len(done)), notes
    return "| " + " | ".join(cells) + " |"


def command_lines() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        z = surrogate.chayes_machta(7)
        for runs in 100, 30_000:
            paths = surrogate.sample_paths(z, z.initial(), steps=30, runs=runs, rng=1)
            np.savetxt(f"{folder}/{runs}.csv", paths.values, delimiter=",")
        for number, line in enumerate(COMMANDS):
            command = [COMMAND, *line.format(folder=folder).split()]
            environment = os.environ | {"NUMBA_CACHE_DIR": f"{folder}/cache{number}"}

            def run(command: list[str] = command, environment: dict = environment) -> None:
                subprocess.run(command, env=environment, check=True, capture_output=True)

            times = " | ".join(quantity(one_time(run), "s") for _ in range(2))
            yield f"| `{line.replace('{folder}/', '')}` | {times} |"


def table() -> Iterator[str]:
    for package in surrogate, calibration:
        public = {f"{package.__name__}.{name}" for name in package.__all__ if name.islower()}
        public -= {"calibration.theorems"}  # it takes minutes, and is timed as a command
        assert public <= set(FUNCTIONS), public - set(FUNCTIONS)
    yield "| Function | Cold | Median | Slowest | Calls | Other calls |"
    yield "| --- " * 6 + "|"
    yield from map(function_line, FUNCTIONS)
    yield "\n| Command | First ever | Later |\n| --- | --- | --- |"
    yield from command_lines()


if __name__ == "__main__":
    for call in calls(sys.argv[1]):
        print(json.dumps(call), flush=True)
