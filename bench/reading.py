"""Times parsing, verifying and printing, in processor milliseconds for 1,000 ops of the examples."""

from time import process_time
from timeit import repeat

from bench.catalog import EXAMPLES
from bench.measuring import print_heading, print_row
from tilesat.ir import parse, to_text, verify


def measure(text):
    module = parse(text)
    ops, generic = sum(1 for _ in module.walk()), to_text(module, generic=True)
    steps = (lambda: parse(text), lambda: parse(generic), lambda: verify(module), lambda: to_text(module))
    times = (min(repeat(step, "import gc; gc.enable()", process_time, number=1, repeat=3)) for step in steps)
    print_row(f"{ops:,}", *(f"{seconds / ops * 1e6:.1f}" for seconds in times))


def main():
    kernels = "".join(
        f"module {{\n{to_text(parse(path.read_text()))}}}\n" for path in sorted(EXAMPLES.glob("*.mlir"))
    )
    print_heading("ops", "parse, verify", "generic form", "verify", "print")
    for copies in (2, 20, 200):
        measure(kernels * copies)


if __name__ == "__main__":
    main()
