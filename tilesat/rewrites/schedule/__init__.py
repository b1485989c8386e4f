"""Puts the extracted nodes back into the skeleton, as tile-level MLIR."""

from tilesat.rewrites.schedule import arithmetic, lanes, shuffles, transfers

__all__ = ["arithmetic", "lanes", "shuffles", "transfers"]  # Importing these fills the table of lowerings.
