"""A child process for the work on the GPU. A kernel that faults or hangs ruins its process, which is then replaced."""

import multiprocessing
from collections.abc import Callable
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any


class Failure(Exception):
    """A job raised, took too long or ended its process."""


class Worker:
    """It forks, which saves importing PyTorch again, so the parent must never use CUDA."""

    def __init__(self, recover: Callable[[], bool]) -> None:
        """The child calls ``recover`` when a job has raised, to learn whether it can go on."""
        self._recover = recover
        self._child: tuple[BaseProcess, Connection] | None = None

    def call(self, seconds: float, function: Callable[..., Any], *arguments: Any) -> Any:
        _, pipe = self._child = self._child or self._start()
        try:
            pipe.send((function, arguments))
            result, failure, is_sound = pipe.recv() if pipe.poll(seconds) else (None, f"not done in {seconds} s", False)
        except (EOFError, ConnectionError):
            result, failure, is_sound = None, "its process died", False
        if not is_sound:
            self.stop()
        if failure:
            raise Failure(failure)
        return result

    def stop(self) -> None:
        if self._child:
            self._child[0].kill()
            self._child[0].join()
            self._child = None

    def _start(self) -> tuple[BaseProcess, Connection]:
        ours, theirs = multiprocessing.Pipe()
        process = multiprocessing.get_context("fork").Process(target=self._serve, args=(theirs,), daemon=True)
        process.start()
        # The child's end is now its own, so its death closes the pipe.
        theirs.close()
        return process, ours

    def _serve(self, pipe: Connection) -> None:
        while True:
            function, arguments = pipe.recv()
            try:
                pipe.send((function(*arguments), None, True))
            except Exception as error:  # noqa: BLE001 - the parent raises it
                pipe.send((None, f"{type(error).__name__}: {error}".splitlines()[0], self._recover()))
