"""LLVM's assembly, cut down for reading."""

import re

_DIRECTIVE = re.compile(r"^\s+\.\w.*\n", re.MULTILINE)
_INSTRUCTION = re.compile(r"^\t(\S+)\t?", re.MULTILINE)
_LABEL = re.compile(r"^(?=\S+:)", re.MULTILINE)
_MATRIX = re.compile(r"^ +\w*(mop[as]|mmla) ", re.MULTILINE)


def readable(assembly: str) -> str:
    return _INSTRUCTION.sub(lambda line: f"    {line[1]:<7}  ", _DIRECTIVE.sub("", assembly))


def hot_block(listing: str, function: str) -> str:
    """The function's one-block loop with most matrix instructions, or else its longest. Or all of it."""
    loops, inside = [], False
    for block in _LABEL.split(listing):
        label = block.partition(":")[0]
        if not re.match(r"\.?L(BB|func|tmp)", label):
            inside = label.strip('"') in (function, f"_{function}")
        elif inside and (
            back := re.search(rf".*, {re.escape(label)}\n|.*b\.\w+ +{re.escape(label)}\n", block)
        ):
            loops.append(block[: back.end()])
    if not loops:
        return listing
    return "// the hottest loop\n" + max(loops, key=lambda loop: (len(_MATRIX.findall(loop)), len(loop)))
