"""Log points and logged exceptions: print, and let the program go on."""
