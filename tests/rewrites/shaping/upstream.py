"""Has MLIR tile and vectorize a matmul."""

from tilesat.toolchain import mlir_opt


def tiled_and_vectorized(function, sizes, pattern_groups, *passes):
    """Each group of patterns is applied in turn, and then the passes run."""
    op = "!transform.any_op"
    script = f"""{function}
    module attributes {{transform.with_named_sequence}} {{
      transform.named_sequence @__transform_main(%root: {op} {{transform.readonly}}) {{
        %op = transform.structured.match ops{{["linalg.matmul"]}} in %root : ({op}) -> {op}
        %tile, %loops:3 = transform.structured.tile_using_for %op tile_sizes {sizes}
          : ({op}) -> ({op}, {op}, {op}, {op})
        transform.structured.vectorize %tile vector_sizes {sizes} : {op}
        %f = transform.structured.match ops{{["func.func"]}} in %root : ({op}) -> {op}
        {" ".join(f"transform.apply_patterns to %f {{ {group} }} : {op}" for group in pattern_groups)}
        transform.yield
      }}
    }}"""
    return mlir_opt(script, "--transform-interpreter", "--test-transform-dialect-erase-schedule", *passes)
