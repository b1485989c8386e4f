"""Why some mutants survive. Each entry is a pattern for the rule's name, and the sites of its slips.

A mutant is equivalent when it is still a true rule, so that no test could tell it from the original.
"""

import re

_EQUIVALENT = {
    "the guard only steers the search: the equation holds without it": [
        ("reindex-.*", "an extension or a negation", "an integer sum or difference", "a product"),
        ("mask-(left|right|both-.*)", "rows and columns that stay apart"),
        ("step-through-.*", "an instruction that is deeper"),
        ("absorb-.*-broadcast", "a broadcast"),
        (".*zero-point", "an offset 8-bit operand", "an 8-bit zero point"),
        ("fuse.*", "floats", "an instruction deep enough for both links", "links that pair off.*"),
        ("fuse", "leave to use the bf16 instructions.*"),
        ("pad.*", "integers", "an unordered float sum"),
        (".*mask-to-.*", "no outer product that takes the masks", "a deep masked float sum", "a masked fold"),
        ("depth-mask-to-zeros", "a limit on the depth"),
        ("subtract-the-sum", "instructions that only add"),
        ("view-blending-seam", "lanes that no zip can part"),
        ("view-(carried|final|chosen|held)", "at most one register"),
        ("(load|store)-masked", "a mask that is no box"),
        ("shuffle-from-memory|scatter|gather", ".*lanes that are not consecutive"),
        ("gather-runs", "runs that no load or shuffle reaches"),
        ("load-rows-apart", "a run-time mask", "a mask on whole rows"),
        ("lane-of-offer|lane-at-index", "a scalable offer", "a range that a few registers hold"),
        ("convert-before-duplicating", "a conversion"),
        (
            "lanes-(leading|compared)",
            "a run-time predicate",
            "a limit",
            "one limit that does not count lanes",
        ),
        (".*mmla.*|mopa.*|.*fmopa-2way.*", "rows or columns that share an operand"),
        ("bf(mmla|dot).*", "bf16 operands"),
        (".*fmopa-2way.*", "floats", "16-bit floats", "masks", "bf16, or a limit on the depth"),
        ("last-masked-product", "masks"),
        ("last-element|folds-side-by-side", "a fold that is not better along the lanes", "a deep fold"),
        ("slice-of-.*|column-through-za", "lanes that cross the slice's direction"),
        ("column-through-za", "a strided register", "lanes in different rows"),
        ("store-group-.", "no slice loop.*"),
        ("(load|store)-packed-.*", "leave to use a slice's element.*"),
        ("store-tile", "no enclosing slice loop"),
        ("interleave-.*", "neighbouring lanes that.*"),
    ],
    "the guard avoids a fault of QEMU's: the equation holds on Arm's machines": [
        ("load-(packed-)?(rows|columns)", "rows", "unmasked columns"),
    ],
    "the guard is implied by the rule's other guards, or by the terms that can exist": [
        ("multiply-add|add-multiply", "the contract flag on both ops"),
        ("accumulate-floats-in-place-left", "a float sum"),
        ("mask-to-select", "limits on the depth alone"),
        ("(mmla|dot|mopa)(-swapped)?|.*-by-lane", "leave to regroup an ordered sum.*"),
        ("dot-swapped", "integer operands"),
        ("bfdot", "the unsigned operand first"),
        ("shuffle-from-(memory|slices)", "a register", "a scalable register"),
        ("gather-runs", "a strided scalable register"),
        ("slice-of-offer|column-through-za", "a tile with that many slices"),
        ("store-group-.", "that many pieces"),
        (".*-slices-together", "a loop's own slice", "single slices of up to 64-bit elements"),
        ("write-slices-together", "a loop over the whole tile"),
        ("zip-four", "a grain that fits four times in the shortest register"),
        ("store-tile", "a square of neighbouring elements"),
    ],
    "the rule makes only requests, and the rules that meet them have the same guard": [
        ("shuffle-from-memory", "memory that the store's loop has not overwritten"),
        ("cover-with-tiles", "elements that ZA holds"),
    ],
    "the rule's licence already allows regrouping": [
        ("bf(mmla|dot).*|(fast|masked)-fmopa-2way.*", "leave to regroup an ordered sum.*"),
    ],
    "the operands commute": [
        ("sum-of-.*products", r"Contract\.(ab|pq)"),
        (".*zero-point", r"Binary\.y\.Binary\.xy"),
        ("view-ternary|lanes-both|last-.*", r"(.*\.)?Op[23]\.xy"),
        ("bfdot", r"Dot\.ab"),
        ("reindex-factors", r"Reduce\.x\.Binary\.xy"),
    ],
    "the operand is 1, with a sign or without": [
        ("left-.*zero-point", r"d\.left"),
        ("right-.*zero-point", r"d\.right"),
    ],
    "padding is exact and masked off, however deep": [("pad.*", r"d\.depth", "fast")],
    "the two operands are the same": [("interleave-repeats", r"Shuffle\.xy")],
    "the masks do not vary along the depth": [("fmopa-2way.*", r"[mn]\.origin")],
    "the other factor is still zero": [("depth-mask-to-zeros", "y", "z")],
    "the term does not use that field": [("zip-(pair|four)", "g"), ("store-tile", r"f\.padding")],
}
_MISSED = {
    "it needs a limit inside the last pair and an infinity behind it; 3,000 examples find that": [
        ("fmopa-2way.*", "no limit on the depth"),
    ],
    "it needs a read inside a store's slice loop, of memory that may alias; 3,000 examples find that": [
        ("load-group", "memory that the store's loop has not overwritten"),
        ("load-padded-masked-tile", "no enclosing slice loop"),
    ],
    "it fails only for shifts and divisions, whose drawn operands leave the left side undefined": [
        ("extend-before-arithmetic", "an integer product or difference"),
    ],
    "it fails only in a splat's class, whose terms have several ranks; drawn terms have one": [
        (".*", "a map of this rank", "a seam in one of the .* dimensions"),
    ],
}


def _why(table, name, site):
    for why, entries in table.items():
        for rule, *sites in entries:
            if re.fullmatch(rule, name) and any(re.fullmatch(pattern, site) for pattern in sites):
                return why
    return None


def why_equivalent(name, site):
    return _why(_EQUIVALENT, name, site)


def why_missed(name, site):
    return _why(_MISSED, name, site)
