"""Reads a checked process: its memory, blocks and stacks. Any of it may be corrupt."""
