"""One run: the file that its processes share, and the reporter that listens to them."""
