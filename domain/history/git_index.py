"""Reads what a git index stages, which stays the same when `git status` rewrites the file."""

_STAT, _MODE, _OBJECT_AND_FLAGS = 40, slice(24, 28), 22
_EXTENDED = 0x40


def staged(index: bytes) -> list[bytes] | None:
    """Gives each entry's mode, object, flags and name, or None for another format than 2 or 3."""
    if index[:8] not in (b"DIRC\0\0\0\2", b"DIRC\0\0\0\3"):
        return None
    entries, start = [], 12
    for _ in range(int.from_bytes(index[8:12])):
        name = start + _STAT + _OBJECT_AND_FLAGS
        if name < len(index) and index[name - 2] & _EXTENDED:
            name += 2
        if (end := index.find(0, name)) < 0:
            return None
        entries.append(index[start:end][_MODE] + index[start + _STAT : end])
        start += (end - start + 8) // 8 * 8
    return entries
