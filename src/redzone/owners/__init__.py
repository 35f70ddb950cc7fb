"""Whose code is this? Every rule about that is here.

The answer decides whose leaks and misuse are findings, and what is checked. Reports point
at the same code, as frames/ownership.py asks the same questions of a frame.
"""
