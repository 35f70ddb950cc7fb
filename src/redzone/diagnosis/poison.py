"""Accesses that built-in checks have refused."""

from redzone.diagnosis.accesses import bad_range

poisoned_access = bad_range
