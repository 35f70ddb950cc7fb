"""The part that runs inside the program, on the program's own Python (3.8 or later).

It uses only the standard library and the toolkit that the program imported, imports its
neighbours relatively, installs no signal handler or thread, and idles until asked.
"""
