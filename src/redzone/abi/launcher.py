"""The launcher, which `redzone enable` puts in a program's place.

Its record is stored data. After the marker come NUL-terminated strings: the file that shows
redzone to be installed, the reporter's command, an empty string, the reporter's environment, an
empty string, and a JSON object that carries the version. The marker and the suffix never change, so
that any redzone can disable what any other has enabled.
"""

LAUNCHER_MARKER = "Record of a redzone launcher follows."
LAUNCHER_RECORD_BYTES = 32 * 1024
ORIGINAL_SUFFIX = ".redzone-original"
NAME_VARIABLE = "REDZONE_NAME"  # what `ps` would call the process, had it not been enabled
# Lists what the runtime must hide at start-up: P for itself in LD_PRELOAD, S for the session's
# variable, L for the LD_LIBRARY_PATH just before this entry. O says that only this executable is to
# be checked, and not those that it starts.
ADDED_VARIABLE = "REDZONE_ADDED"
# For what CTest starts: "#", then in hex its pid and digests of the command and the directory.
CTEST_VARIABLE = "REDZONE_CTEST"
