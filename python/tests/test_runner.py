"""`python -m ordina`. Plain Python, running the same program, says what is right."""

import os
import py_compile
import subprocess
import sys
import textwrap
import zipfile
from pathlib import Path

import pytest

import ordina
from installed import marks, torch

pytestmark = marks

REPORT = """
import atexit, sys
print(sys.argv, sys.path, __name__, __file__, __package__, __spec__ and __spec__.name, type(__loader__), sorted(globals()))
atexit.register(lambda: print(sys.argv, vars(sys.modules["__main__"]) is globals(), "torch" in sys.modules))
"""
FILES = {
    "report.py": REPORT,
    "tools/report.py": REPORT,
    "tools/__main__.py": REPORT,
    "exits.py": "raise SystemExit(7)",
    "complains.py": "import sys; sys.exit('no good')",
    "fails.py": "def f():\n    raise KeyError(1)\ntry:\n    1 / 0\nfinally:\n    f()",
    "hooked.py": "import sys, traceback\nsys.excepthook = lambda *it: print(traceback.format_exception(*it))\n1 / 0",
    "broken.py": "x = (",
    "interrupted.py": "raise KeyboardInterrupt",
    "precompile": "print('a script')",
}


def python(folder, *arguments):
    command = [sys.executable, *map(str, arguments)]
    # The package may have been found by a relative path.
    paths = filter(None, [str(Path(ordina.__file__).parents[1]), os.environ.get("PYTHONPATH")])
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(paths)}
    done = subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, timeout=300, check=False
    )
    return done.returncode, done.stdout, done.stderr


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("programs")
    (folder / "tools").mkdir()
    for name, code in FILES.items():
        (folder / name).write_text(code)
    (folder / "link.py").symlink_to("tools/report.py")
    py_compile.compile(folder / "report.py", folder / "compiled.pyc")
    with zipfile.ZipFile(folder / "tools.zip", "w") as archive:
        archive.writestr("__main__.py", REPORT)
    return folder


@pytest.mark.parametrize(
    "command",
    [
        *sorted(FILES.keys() - {"precompile"}),
        *["./precompile", "link.py", "compiled.pyc", "tools", "tools.zip", "tools/report.py -m --help precompile"],
        *["-m report -h", "-mtools.report 1", "-m tools", "-m fails", "-m exits", "-m missing"],
    ],
)
def test_a_program_runs_as_under_python(folder, command):
    assert python(folder, "-m", "ordina", *command.split()) == python(folder, *command.split())


@pytest.mark.skipif(sys.version_info < (3, 11), reason="-P came with Python 3.11")
@pytest.mark.parametrize("target", ["tools/report.py", "tools"])
def test_a_safe_path_stays_safe(folder, target):
    assert python(folder, "-P", "-m", "ordina", target) == python(folder, "-P", target)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("", "name a script"),
        ("-m", "name a module"),
        ("-u report.py", "there is no option -u"),
        ("missing.py", "can't open file"),
        ("precompile", "python -m ordina precompile: name a folder"),
    ],
)
def test_a_bad_command_is_refused(folder, command, message):
    status, printed, complaint = python(folder, "-m", "ordina", *command.split())
    assert (status, printed) == (2, "") and message in complaint


def test_ordina_is_under_pytorch_in_the_program_and_in_its_children(tmp_path):
    program = """
        import importlib.util, multiprocessing, os
        os.environ["OMP_NUM_THREADS"] = os.environ["MKL_NUM_THREADS"] = "1"

        def report(*methods):
            importlib.util.find_spec("torch")
            import torch
            print(torch.arange(1000).topk(3, sorted=False).indices.tolist(), torch.get_num_threads(), flush=True)
            if methods:
                child = multiprocessing.get_context(methods[0]).Process(target=report, args=methods[1:])
                child.start()
                child.join()

        if __name__ == "__main__":
            report("fork", "spawn", "forkserver")
    """
    (tmp_path / "family.py").write_text(textwrap.dedent(program))
    # Only Ordina leaves these in input order.
    assert python(tmp_path, "-m", "ordina", "family.py") == (0, "[997, 998, 999] 1\n" * 4, "")
    assert torch.arange(1000).topk(3, sorted=False).indices.tolist() != [997, 998, 999]
