"""Runs a stopped x86-64 thread a little further, on copies of its registers and memory."""
