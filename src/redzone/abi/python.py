"""What the runtime records about a Python interpreter in the process."""
