"""How large a file may be."""

from tipwatch.core.errors import InputError

LARGEST_BYTES = 300_000_000
MOST_CELLS = 200_000_000


def check_size(name: str, size: int) -> None:
    """Refuse a file that holds this many bytes, once unpacked, if that is too many."""
    if size > LARGEST_BYTES:
        raise InputError(f"{name} holds over {LARGEST_BYTES // 10**6} MB; save only the part that you need.")
