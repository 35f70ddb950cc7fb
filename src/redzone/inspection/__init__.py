"""Questions about a process after the fact: the same for a dump, a live process and gdb."""
