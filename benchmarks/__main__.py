"""Run the benchmarks whose names start with any of the arguments, or all, and print a Markdown table."""

import argparse
import importlib
import pkgutil
import sys

import benchmarks
from benchmarks.harness import BENCHMARKS, Row

COLUMNS = {
    "Work": 56,
    "Ours": 10,
    "First call": 10,
    "Peer": 40,
    "Ratio": 8,
    "Target": 7,
    "Error": 7,
    "Met": 5,
}


def line(cells: list[str]) -> str:
    return "| " + " | ".join(map(str.ljust, cells, COLUMNS.values())) + " |"


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def cells(row: Row) -> list[str]:
    return [
        row.work,
        f"{figure(row.ours)} {row.unit}",
        "" if row.first is None else f"{figure(row.first)} {row.unit}",
        f"{row.peer} {figure(row.theirs)} {row.unit}{' (scaled)' if row.scaled else ''}",
        f"{figure(row.ratio)}×",
        f"{figure(row.target)}×" if row.target else "",
        "" if row.error is None else f"{row.error:.0e}",
        ("yes" if row.target else "") if row.met else "NO" if row.agrees else "WRONG",
    ]


def main() -> int:
    for module in pkgutil.iter_modules(benchmarks.__path__):
        if not module.name.startswith("_"):
            try:
                importlib.import_module(f"benchmarks.{module.name}")
            except ModuleNotFoundError as error:
                print(f"Left out benchmarks/{module.name}.py: {error}.", file=sys.stderr)
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of: {', '.join(BENCHMARKS)}")
    prefixes = tuple(parser.parse_args().names) or ("",)
    for prefix in prefixes:
        if not any(name.startswith(prefix) for name in BENCHMARKS):
            parser.error(f"No benchmark starts with {prefix!r}. Choose from: {', '.join(BENCHMARKS)}.")
    print(line(list(COLUMNS)), line(["-" * width for width in COLUMNS.values()]), sep="\n")
    met = True
    for name, run in BENCHMARKS.items():
        for row in run() if name.startswith(prefixes) else ():
            print(line(cells(row)), flush=True)
            met &= row.met
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
