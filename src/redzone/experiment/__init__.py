"""Runs with different fills of new memory, which together prove that an unset value was used."""
