"""Chooses one machine node for each class that the kernel needs, at the least estimated cost."""
