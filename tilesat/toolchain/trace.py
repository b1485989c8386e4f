"""What a call executed, from QEMU's log of translated and executed blocks."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tilesat.toolchain.thunks import THUNK_PREFIX
from tilesat.toolchain.tools import run_tool

_MATRIX = re.compile(r"[a-z]+(mmla|mop[as])")
_CALLS = ("bl", "blr", "ret")  # llvm-mca charges a call 100 cycles, whatever it does


@dataclass
class Trace:
    blocks: list[range]  # the addresses of each block, in the order in which they ran
    text: dict[int, str]  # the instruction at each address

    @cached_property
    def _executions(self) -> Counter[int]:
        executions: Counter[int] = Counter()
        for block, times in Counter(self.blocks).items():
            executions.update(dict.fromkeys(block, times))
        return executions

    @cached_property
    def mnemonics(self) -> Counter[str]:
        mnemonics: Counter[str] = Counter()
        for address, times in self._executions.items():
            mnemonics[self.text[address].split()[0]] += times
        return mnemonics

    @property
    def instructions(self) -> int:
        return self._executions.total()

    @property
    def matrix(self) -> int:
        """The number of matrix multiplications and outer products."""
        return sum(times for mnemonic, times in self.mnemonics.items() if _MATRIX.fullmatch(mnemonic))

    @cached_property
    def cycles(self) -> int:
        """By llvm-mca's model of Neoverse V2, which has no SME. This is not a time."""
        lines = {address: re.sub(r"0x\w+ <.*", "top", self.text[address]) for address in self._executions}
        ran = (lines[address] for block in self.blocks for address in block)
        source = "\n".join(["top:", *(line for line in ran if line.split()[0] not in _CALLS)])
        flags = (
            "-mtriple=aarch64",
            "-mcpu=neoverse-v2",
            "-iterations=1",
            "-all-views=false",
            "-summary-view",
        )
        summary = run_tool("llvm-mca", *flags, stdin=source.encode())
        return int(summary.partition(b"Total Cycles:")[2].split()[0])

    def listing(self) -> str:
        """Each instruction that ran, beside the number of times."""
        return "\n".join(f"{times:8}  {self.text[at]}" for at, times in sorted(self._executions.items()))


def _executed_blocks(log: Path, function: str) -> list[range]:
    """From the function's entry until it is back in its thunk."""
    translated: dict[int, range] = {}
    blocks: list[range] = []
    start = size = 0
    with log.open(errors="replace") as lines:
        for line in lines:
            if line.startswith("Trace"):
                fields, _, symbol = line.rstrip("\n").partition("] ")
                address = int(fields.split("/")[1], 16)
                if size:
                    translated[start], size = range(start, start + size, 4), 0
                if blocks and symbol.startswith(THUNK_PREFIX):
                    break
                if blocks or symbol == function:
                    blocks.append(translated[address])
            elif line.startswith("0x"):
                # With a disassembler QEMU prints a line an instruction; without, one line and then bytes.
                label, _, instruction = line.partition(":")
                start = start if size else int(label, 16)
                size += 4 if instruction.strip() else 0
            elif line.startswith("OBJD-T:"):
                size += len(line.split()[1]) // 2
    return blocks


def read_trace(log: Path, program: Path, function: str) -> Trace:
    blocks = _executed_blocks(log, function)
    distinct = dict.fromkeys(blocks)
    bounds = (
        f"--start-address={min(b.start for b in distinct)}",
        f"--stop-address={max(b.stop for b in distinct)}",
    )
    listing = run_tool("llvm-objdump", "-d", "--no-show-raw-insn", "--mattr=+all", *bounds, program)
    found = re.findall(r"^ *([0-9a-f]+): +\t(.*)$", listing.decode(errors="replace"), re.MULTILINE)
    return Trace(blocks, {int(address, 16): instruction for address, instruction in found})
