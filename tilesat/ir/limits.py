"""How large an input may be. Past these, it is refused."""

SOURCE_BYTES = 16 << 20
NESTING = 50  # regions, types, attributes and parentheses, counted together
LOCATION_NESTING = 1000  # further levels inside `loc(...)`
AFFINE_DEPTH = 100  # operators on the longest path through an affine expression
ALIAS_BYTES = 64 << 20  # the text that all uses of aliases stand for
VECTOR_ELEMENTS = 1 << 22  # at vscale 1
RANK = 16
INTEGER_BITS = 1024
RESULTS = 1 << 20  # of all ops together
