"""`redzone cc`: a compiler command that adds built-in checks."""
