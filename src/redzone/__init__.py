"""Makes hidden bugs in native code crash at once, at the guilty line, and explains them."""
