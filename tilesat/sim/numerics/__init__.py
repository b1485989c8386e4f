"""Bit-exact arithmetic on whole arrays. Nothing here knows about ops."""
