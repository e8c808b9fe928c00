"""Calling pyreadstat in a process of its own, because a damaged file can crash it.

That process runs this file as a script, so the file imports nothing of the package and starts quickly.
"""

import pickle
import subprocess
import sys
from typing import Any


def read_in_subprocess(kind: str, path: str, arguments: dict[str, Any]) -> tuple[dict[str, list], Any]:
    """The values by column, and the metadata. Any fault but a lack of memory is a RuntimeError."""
    request = pickle.dumps((kind, path, arguments))
    done = subprocess.run([sys.executable, "-P", __file__], input=request, capture_output=True, check=False)
    answer = RuntimeError("its reader crashed") if done.returncode else pickle.loads(done.stdout)
    if isinstance(answer, Exception):
        raise answer
    return answer


def read_in_process(kind: str, path: str, arguments: dict[str, Any]) -> tuple[dict[str, list], Any]:
    """The same, in this process."""
    import pyreadstat

    try:
        return getattr(pyreadstat, f"read_{kind}")(path, output_format="dict", **arguments)
    except MemoryError:
        raise
    except Exception as error:  # on a damaged file, it raises errors of any type
        raise RuntimeError(str(error)) from error


if __name__ == "__main__":
    try:
        pickle.dump(read_in_process(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
    except (MemoryError, RuntimeError) as fault:
        pickle.dump(fault, sys.stdout.buffer)
