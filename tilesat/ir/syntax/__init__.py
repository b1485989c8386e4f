"""MLIR text: reading it and writing it."""
