"""Answers as blocks that read as plain text in a terminal, and as HTML and pictures elsewhere."""
