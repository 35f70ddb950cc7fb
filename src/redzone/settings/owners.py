"""Its rules are in owners/."""

from redzone.owners.modules import is_mine

__all__ = ["is_mine"]
