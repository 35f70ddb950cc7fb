"""Turns what the runtime saw into findings."""
