"""A SHA-256 of the whole file, kept where its format's other readers do not look.

HDF5 and Parquet guard only parts of a file, and their parsers can misread or crash on damage to the rest. A seal is
checked before any parsing. A file that another program writes anew has no seal, and opens as before.
"""

import hashlib

from tipwatch.core.errors import InputError

# With a mark on each side, damage to one of them still leaves the file known as sealed.
OPENING, CLOSING = b"\xff<tipwatch sha256>", b"</tipwatch sha256>\xff"
LENGTH = len(OPENING) + hashlib.sha256().digest_size + len(CLOSING)


def sealed(content: bytes | memoryview) -> list[bytes | memoryview]:
    """The pieces of the sealed file."""
    view = memoryview(content)
    place = _place(view)
    return [view[:place], OPENING + hashlib.sha256(view).digest() + CLOSING, view[place:]]


def check_seal(content: bytes, name: object) -> None:
    """Refuse a sealed file in which any byte has changed."""
    view = memoryview(content)
    stop = _place(view)
    seal = bytes(view[max(0, stop - LENGTH) : stop])
    if seal.startswith(OPENING) or seal.endswith(CLOSING):
        digest = hashlib.sha256(view[: stop - LENGTH])
        digest.update(view[stop:])
        if seal != OPENING + digest.digest() + CLOSING:
            raise InputError(
                f"{name} is damaged, or was changed after saving; restore it from a copy, or save it again."
            )


def _place(view: memoryview) -> int:
    """After the end of an HDF5 file, and before the footer that a Parquet file must end with."""
    if view[-4:] != b"PAR1":
        return len(view)
    return max(0, len(view) - 8 - int.from_bytes(view[-8:-4], "little"))
