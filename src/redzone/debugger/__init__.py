"""`redzone debug`, and the commands that it adds to gdb."""
