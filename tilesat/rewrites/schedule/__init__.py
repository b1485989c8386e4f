"""Puts the extracted nodes back into the skeleton, as tile-level MLIR."""
