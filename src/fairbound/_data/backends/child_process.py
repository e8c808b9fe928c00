"""An object that lives in a child process, so that it can be stopped in the middle of any call.

Dask's workers are daemonic, and `multiprocessing` lets no such process have children. So the child is started with
`subprocess`, and the calls and their results are pickled over its standard input and output.
"""

import os
import pickle
import subprocess
import sys
import threading
import weakref
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import IO, Any


class ChildProcess:
    """Holds ``create(*args)`` in a new process, which ends with its parent, or when this is closed or dropped."""

    def __init__(self, create: Callable[..., Any], *args: Any) -> None:
        command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)
        self.close = weakref.finalize(self, _end, self._process)
        try:
            self.call(create, *args)
        except BaseException:
            self.close()
            raise

    def call(self, function: Callable[..., Any], *args: Any) -> Any:
        """``function(the object, *args)``. An error in the child is raised here."""
        assert self._process.stdin and self._process.stdout
        try:
            _send(self._process.stdin, (function, args))
            result, error = pickle.load(self._process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            raise ConnectionError("a worker's training process ended, perhaps for lack of memory") from None
        if error is not None:
            raise error
        return result


def _end(process: "subprocess.Popen[bytes]") -> None:
    process.kill()
    with suppress(OSError), process:  # closes the pipes, and waits for the process
        pass


def _send(stream: IO[bytes], message: Any) -> None:
    pickle.dump(message, stream, pickle.HIGHEST_PROTOCOL)
    stream.flush()


def serve() -> None:
    """The child's main function: create the object, and then answer calls to it."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not be mixed with the replies
    held, error = _attempt(*pickle.load(sys.stdin.buffer))
    requests: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()
    _send(replies, (None, error))
    while True:
        function, args = requests.get()
        _send(replies, _attempt(function, (held, *args)))


def _attempt(function: Callable[..., Any], args: tuple[Any, ...]) -> tuple[Any, Exception | None]:
    try:
        return function(*args), None
    except Exception as error:
        return None, error


def _listen(requests: SimpleQueue[Any]) -> None:
    """The input ends when the parent does. That must end this process even during a call, so it has its own thread."""
    try:
        while True:
            requests.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(1)
