"""``python -m ordina``, which runs a program as Python itself would, with Ordina under PyTorch's operators."""

import builtins
import importlib.util
import os
import pkgutil
import runpy
import signal
import sys
from importlib.machinery import SourceFileLoader, SourcelessFileLoader
from types import ModuleType, TracebackType
from typing import Any, NoReturn

from . import _native
from ._autoinstall import AutoInstall

USAGE = """\
usage: python -m ordina SCRIPT [ARGS...]
       python -m ordina -m MODULE [ARGS...]
       python -m ordina precompile --help

Runs a Python program with Ordina as the kernel of PyTorch's sorts and selections, as after `ordina.torch.install()`.
`precompile` compiles GPU kernels ahead of time instead. To run a script of that name, write ./precompile."""


def main(arguments: list[str]) -> None:
    target, *rest = arguments or [""]
    if target in ("-h", "--help"):
        print(USAGE)
        return
    if target == "precompile":
        # Python's own handler would not run until every kernel is compiled.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        sys.exit(_native.precompile(rest))
    is_module = target.startswith("-m")
    if is_module:
        target, *rest = ([target[2:]] if target[2:] else []) + rest or [""]
    if not target:
        refuse(f"name a {'module' if is_module else 'script'} to run\n{USAGE}")
    if target.startswith("-"):
        refuse(f"there is no option {target}; Python's own options go before `-m ordina`\n{USAGE}")
    if importlib.util.find_spec("torch") is None:
        refuse("PyTorch is not installed, and running a program under Ordina needs 2.9 or later")

    AutoInstall()
    sys.argv[:] = ["-m" if is_module else target, *rest]
    # This stays after the program's last line, since its threads and exit handlers may still pickle what it defined.
    program = sys.modules["__main__"] = ModuleType("__main__")
    vars(program).update(__builtins__=builtins, __annotations__={})
    try:
        if is_module:
            run_module(target)
        else:
            run_path(os.path.join(os.getcwd(), target), program)
    except SystemExit:
        raise
    except BaseException as error:
        hide_own_frames(error.__traceback__)
        raise


def refuse(message: str) -> NoReturn:
    print(f"python -m ordina: {message}", file=sys.stderr)
    sys.exit(2)


def run_module(name: str, sets_argv: bool = True) -> None:
    """The interpreter calls this very function. The public one would undo ``__main__`` and ``sys.argv`` at the end."""
    runpy._run_module_as_main(name, sets_argv)  # type: ignore[attr-defined]


def run_path(path: str, program: ModuleType) -> None:
    """Runs a source file, a compiled one, or the ``__main__`` of a folder or a zip file."""
    # Unless it is told not to, Python has put the working directory first, where a script has its own.
    has_own_entry = not (sys.flags.isolated or getattr(sys.flags, "safe_path", False))
    if pkgutil.get_importer(path) is not None:
        sys.path[: int(has_own_entry)] = [path]
        run_module("__main__", sets_argv=False)
        return
    if has_own_entry:
        sys.path[0] = os.path.dirname(os.path.realpath(path))
    loader = (SourcelessFileLoader if path.endswith(".pyc") else SourceFileLoader)("__main__", path)
    try:
        contents = loader.get_data(path)
    except OSError as error:
        refuse(f"can't open file {path!r}: [Errno {error.errno}] {error.strerror}")
    vars(program).update(__file__=path, __cached__=None, __loader__=loader)
    # A source loader's own code would be cached on disk, which a script's never is.
    code: Any = loader.get_code("__main__") if path.endswith(".pyc") else compile(contents, path, "exec")
    exec(code, vars(program))  # noqa: S102


def hide_own_frames(frames: TracebackType | None) -> None:
    """Starts the coming report at the program's first frame. The interpreter still makes it, and chooses the status."""
    while frames is not None and frames.tb_frame.f_globals is globals():
        frames = frames.tb_next
    hook = sys.excepthook

    def report(kind: type[BaseException], error: BaseException, _: TracebackType | None) -> None:
        sys.excepthook = hook
        hook(kind, error.with_traceback(frames), frames)

    sys.excepthook = report


if __name__ == "__main__":
    main(sys.argv[1:])
