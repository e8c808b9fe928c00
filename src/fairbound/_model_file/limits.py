"""How large a model file may be. Each limit can be checked before the memory that it guards is spent."""

import numpy as np

MAX_UNPACKED = 2**30
MAX_MANIFEST = 2**27
MAX_MEMBERS = 10_000
MAX_VALUES = 2**23  # a model's names and types take over 16 bytes each, so no manifest within its limit has more
MAX_NODES = 2**20  # lists, objects and keys, at up to 200 bytes each in memory; a category column takes three
MAX_DEPTH = 64  # the deepest model has about 25 levels

CHUNK = 2**20  # bytes handled at a time
_UNMARKED = bytes(set(range(256)) - set(b'"[]{},:'))


def past_sizes(unpacked: int, manifest: int, members: int) -> str | None:
    """What is wrong with an archive of these sizes, if anything."""
    if unpacked > MAX_UNPACKED or manifest > MAX_MANIFEST or members > MAX_MEMBERS:
        return (
            f"it unpacks to {unpacked:,} bytes in {members:,} parts, and the limits are "
            f"{MAX_UNPACKED >> 20:,} MB ({MAX_MANIFEST >> 20} MB of it text) and {MAX_MEMBERS:,} parts"
        )
    return None


def past_structure(text: bytes) -> str | None:
    """What is wrong with some JSON, if anything, told from its punctuation outside strings without parsing it."""
    marks = text.replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, _UNMARKED)
    values = nodes = depth = 0
    quoted = False
    for start in range(0, len(marks), CHUNK):
        chunk = np.frombuffer(marks[start : start + CHUNK], np.uint8)
        inside = np.logical_xor.accumulate(chunk == ord('"')) ^ quoted
        chunk, quoted = chunk[~inside], inside[-1]
        opens, closes = (chunk == ord("[")) | (chunk == ord("{")), (chunk == ord("]")) | (chunk == ord("}"))
        depths = depth + np.cumsum(np.append(0, opens[opens | closes] * 2 - 1))
        values += int(np.count_nonzero(chunk == ord(",")))
        nodes += int(np.count_nonzero(opens | (chunk == ord(":"))))
        depth = depths[-1]
        if values > MAX_VALUES or nodes > MAX_NODES or depths.max() > MAX_DEPTH:
            return (
                f"its manifest is past the limits of {MAX_VALUES:,} values, {MAX_NODES:,} lists, objects and keys, "
                f"and {MAX_DEPTH} levels of nesting"
            )
    return None
