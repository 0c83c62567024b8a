"""A local worker: one Python process behind two pipes.

The standard pools run the user's script again, or share semaphores whose clean-up races with Ctrl-C. This shares
nothing, sees no Ctrl-C, and ends as soon as its pipe closes, even if its parent was killed.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from contextlib import suppress
from queue import SimpleQueue
from typing import Any


class WorkerProcess:
    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self._caller = ThreadPoolExecutor(1)

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future:
        return self._caller.submit(self._call, pickle.dumps((function, arguments)))

    def _call(self, task: bytes) -> Any:
        assert self._process.stdin and self._process.stdout
        try:
            pickle.dump(task, self._process.stdin)
            self._process.stdin.flush()
            error, result = pickle.load(self._process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            raise BrokenExecutor from None
        if error:
            raise error
        return result

    def close(self) -> None:
        with suppress(BrokenPipeError), self._process:
            self._process.kill()
            self._caller.shutdown()


def _serve() -> None:
    tasks, answers = SimpleQueue[bytes](), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a task prints stays out of the answers

    def listen() -> None:
        try:
            while True:
                tasks.put(pickle.load(sys.stdin.buffer))
        finally:
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    while True:
        try:
            function, arguments = pickle.loads(tasks.get())
            answer = pickle.dumps((None, function(*arguments)))
        except Exception as error:
            answer = pickle.dumps((error, None))
        answers.write(answer)
        answers.flush()


if __name__ == "__main__":
    _serve()
