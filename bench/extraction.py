"""How far the default extraction is from the optimum that HiGHS proves, on the same e-graph.

python -m bench.extraction [--random N] [--seconds S]

Costs are the extractor's own estimates, and not times. The solver needs the `notebook` extra.
"""

import argparse
import statistics
from random import Random
from time import process_time

from bench.catalog import KERNELS
from bench.measuring import print_heading, print_row
from tilesat.explore import Exploration
from tilesat.fuzz.programs import program
from tilesat.rewrites.extract.search import search


def timed(function, *arguments):
    start = process_time()
    return function(*arguments), f"{1000 * (process_time() - start):.0f}"


def summarize(title, results):
    gaps = [result.gap for result in results if result.proved]
    print(f"\n{title}: HiGHS proved {len(gaps)} of {len(results)}.")
    print(f"The default is optimal on {gaps.count(0)} of those.")
    print(f"The mean gap is {statistics.mean(gaps):.2%}, and the largest {max(gaps):.2%}.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--random", type=int, default=40, help="how many of the fuzzer's programs to add")
    parser.add_argument("--seconds", type=float, default=10, help="the solver's limit on each")
    options = parser.parse_args()
    print_heading("kernel", "choices", "default", "optimum", "gap", "default, CPU ms", "HiGHS, CPU ms")
    results = []
    for kernel in KERNELS:
        explored = Exploration(kernel.source, kernel.target, "fast")
        problem = explored.subject.optimized.problem
        _, searching = timed(search, problem)
        exact, solving = timed(explored.exact, options.seconds)
        results.append(exact)
        costs = f"{exact.default_cost:,.1f}", f"{exact.cost:,.1f}" if exact.proved else "not proved"
        choices = sum(map(len, problem.options.values()))
        print_row(kernel.name, choices, *costs, f"{exact.gap:.2%}", searching, solving)
    summarize("Examples", results)
    if options.random:
        programs = (program(Random(seed)) for seed in range(options.random))
        summarize(
            "Random programs", [Exploration(x.text, x.target, x.fp).exact(options.seconds) for x in programs]
        )


if __name__ == "__main__":
    main()
