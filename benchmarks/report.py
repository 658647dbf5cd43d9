"""Timing and Markdown tables, shared by the benchmarks."""

import time


def timed(work, *arguments, **options):
    """The seconds that one call takes, and its result."""
    start = time.perf_counter()
    result = work(*arguments, **options)
    return time.perf_counter() - start, result


def best_seconds(work, budget=0.5, least=2):
    """The fastest of at least `least` calls of `work`, repeated until `budget` seconds are spent."""
    times = []
    while len(times) < least or sum(times) < budget:
        times.append(timed(work)[0])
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
