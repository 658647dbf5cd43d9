"""Timing, Markdown tables and the choice of parts, shared by the benchmarks."""

import argparse
import time


def timed(work, *arguments, **options):
    """The seconds that one call takes, and its result."""
    start = time.perf_counter()
    result = work(*arguments, **options)
    return time.perf_counter() - start, result


def best_seconds(work, budget=0.5, least=2, clock=time.perf_counter):
    """The fastest of `least` or more calls of `work`, repeated for `budget` seconds."""
    times = []
    while len(times) < least or sum(times) < budget:
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)


def print_row(*cells):
    """Print one row of a Markdown table at once, so that a long run shows its progress."""
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_table(*rows):
    """Print a Markdown table whose first row is the heading. `print_row` can add to it."""
    heading, *body = rows
    print()
    print_row(*heading)
    print("|" + "---|" * len(heading))
    for row in body:
        print_row(*row)


def parse_parts(parser: argparse.ArgumentParser, *parts):
    """The command's arguments, in which `parts` holds the functions that it names, or else all."""
    by_name = {part.__name__: part for part in parts}
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"some of: {', '.join(by_name)}")
    args = parser.parse_args()
    if unknown := set(args.parts) - set(by_name):
        parser.error(f"unknown parts {sorted(unknown)}; choose from {', '.join(by_name)}")
    args.parts = [by_name[name] for name in args.parts or by_name]
    return args
