"""Rewrites what has no term into what has, mostly by way of stack slots and scalar loops."""
