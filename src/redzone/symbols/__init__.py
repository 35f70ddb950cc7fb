"""From an address in a module to its function, file and line."""
