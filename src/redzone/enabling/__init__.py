"""Keeps one executable checked whoever starts it, by a launcher in its place."""
