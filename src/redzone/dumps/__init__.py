"""ELF cores: writing one of a process that has a finding, and reading any."""
