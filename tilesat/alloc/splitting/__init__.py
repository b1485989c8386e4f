"""Splits loops that carry more than ZA, or the vector registers, can hold."""
