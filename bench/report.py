"""Runs the benchmarks, and prints their figures and how they stand to the goals."""

import argparse
import json
import math
import statistics
import sys
from pathlib import Path
from typing import Callable

import acting
import chart
import elements
import guest_access
import heavy
import idle
import imported
import long_line
import many_workers
import network
import pictures
import recording
import routing
import scale
import snapshots
import spill
import tracking
import viewers
import wall
from goals import Results, judge
from harness import BUILD
from measuring import Figures

GROUPS: dict[str, Callable[[int], Figures]] = {
    "pictures": pictures.measure,
    "acting": acting.measure,
    "elements": elements.measure,
    "snapshots": snapshots.measure,
    "heavy": heavy.measure,
    "imported": imported.measure,
    "tracking": tracking.measure,
    "idle": idle.measure,
    "long_line": long_line.measure,
    "network": network.measure,
    "guest_access": guest_access.measure,
    "viewers": viewers.measure,
    "recording": lambda rounds: recording.measure(100 * rounds),
    "routing": routing.measure,
    "spill": spill.measure,
    "scale": scale.measure,
    "wall": wall.measure,
    "many_workers": many_workers.measure,
}
# Each takes minutes, or needs servers.
ONLY_BY_NAME = {"scale", "wall", "many_workers", "routing", "spill"}


def summarise(samples: list[float] | float) -> dict[str, float]:
    values = sorted(samples) if isinstance(samples, list) else [samples]
    p95 = values[math.ceil(0.95 * len(values)) - 1]
    return {"median": statistics.median(values), "p95": p95, "samples": len(values)}


def print_tables(results: Results) -> None:
    for group, figures in results.items():
        print(f"\n{group:40} {'median':>10} {'p95':>10} {'samples':>8}")
        for name, it in figures.items():
            print(f"  {name:38} {it['median']:10.2f} {it['p95']:10.2f} {it['samples']:8}")
    print(f"\n{'goal':40} {'ours':>10} {'baseline':>10} {'ratio':>8} {'wanted':>8}")
    for outcome in judge(results):
        print(f"{outcome.name:40} {outcome.ours:10.2f} {outcome.baseline:10.2f}"
              f" {outcome.ratio:8.2f} {outcome.wanted:8.2f}  {'met' if outcome.met else 'MISSED'}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("--json", action="store_true", help="print JSON in place of the tables")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="also draw the goals, as SVG")
    parser.add_argument("--rounds", type=int, default=7, help="how often to measure each")
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=", ".join(GROUPS))
    arguments = parser.parse_args()
    if unknown := set(arguments.groups) - set(GROUPS):
        parser.error(f"there is no group {unknown.pop()}")
    results: Results = {}
    for group in arguments.groups or [name for name in GROUPS if name not in ONLY_BY_NAME]:
        print(f"Measuring {group}", file=sys.stderr)
        figures = GROUPS[group](arguments.rounds)
        results[group] = {name: summarise(samples) for name, samples in figures.items()}

    goals = judge(results)
    report = json.dumps({"groups": results, "goals": [it._asdict() for it in goals]}, indent=2)
    (BUILD / "bench.json").write_text(report + "\n")
    if arguments.chart:
        arguments.chart.write_text(chart.draw(goals))
    if arguments.json:
        print(report)
    else:
        print_tables(results)
        print(f"\nThe same as JSON: {BUILD / 'bench.json'}")


if __name__ == "__main__":
    main()
