"""Which function of another module a call leads to."""

from functools import cache

from redzone.inserted.image import Image

_JUMP_THROUGH_WORD = b"\xff\x25"
_JUMP_BYTES = 6
_STUB_PREFIXES = (b"\xf3\x0f\x1e\xfa", b"\xf2")  # endbr64, bnd


class Imports:
    """A module's, by its own addresses."""

    def __init__(self, image: Image) -> None:
        self._image, self.by_word = image, image.imports()
        self.word_behind = cache(self._word_behind)

    def _word_behind(self, address: int) -> int:
        """That the stub at this address jumps through; 0 if there is no such stub."""
        for prefix in _STUB_PREFIXES:
            address += len(prefix) * (self._image.read(address, len(prefix)) == prefix)
        code = self._image.read(address, _JUMP_BYTES)
        distance = int.from_bytes(code[len(_JUMP_THROUGH_WORD) :], "little", signed=True)
        return address + _JUMP_BYTES + distance if code.startswith(_JUMP_THROUGH_WORD) else 0
