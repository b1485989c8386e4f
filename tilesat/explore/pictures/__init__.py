"""Drawings of e-graphs, registers and ZA."""
