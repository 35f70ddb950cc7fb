"""What the C runtime and Python agree on. The C side is generated from here at build time."""
