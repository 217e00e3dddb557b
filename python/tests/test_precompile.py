"""`python -m ordina precompile`. The Rust suite checks that it lists every kernel."""

import os
import re
import subprocess
import sys

import pytest

import ordina
from processes import run

CALLS = ["--operation", "lazy_randperm", "--dtype", "int64"]


def precompile(*arguments, **variables):
    command = [sys.executable, "-m", "ordina", "precompile", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, env=os.environ | variables)


@pytest.fixture
def nvrtc():
    try:
        ordina._native.nvrtc_path()
    except RuntimeError as error:
        pytest.skip(str(error))


def test_fills_a_folder_once_for_each_architecture(nvrtc, tmp_path):
    folder = tmp_path / "new" / "kernels"
    done = precompile(folder, "--arch", "sm_86,89", *CALLS, CUDA_VISIBLE_DEVICES="")
    assert done.returncode == 0, done.stderr
    files = {file: file.stat().st_mtime_ns for file in folder.iterdir()}
    assert len(files) == sum(map(int, re.findall(r"sm_8[69]: (\d+) kernels", done.stdout))) > 2
    assert precompile(folder, "--arch", "86", *CALLS).returncode == 0
    assert {file: file.stat().st_mtime_ns for file in folder.iterdir()} == files


def test_a_dry_run_needs_no_compiler(tmp_path):
    done = precompile(tmp_path, "--arch", "90", *CALLS, "--dry-run", ORDINA_NVRTC="/absent")
    assert re.fullmatch(r"sm_90: \d+ kernels\n", done.stdout) and not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--arch", "70", *CALLS], 2, "`70` is not an architecture"),
        (["--arch", "90", "--operation", "sorts"], 2, "`sorts` is not an operation"),
        (["--arch", "90", "--dtype", "complex64"], 2, "`complex64` is not a dtype"),
        (CALLS, 2, "give each of --arch"),
        (["--arch", "90", *CALLS], 1, "no usable NVRTC"),
        (["--arch", "90", "--operation", "top_p", "--dtype", "int8", "--dry-run"], 1, "none of those operations"),
    ],
)
def test_refusals(tmp_path, arguments, status, message):
    done = precompile(tmp_path, *arguments, ORDINA_NVRTC="/absent")
    assert done.returncode == status and message in done.stderr


def test_a_folder_that_cannot_be_written_is_an_error(nvrtc, tmp_path):
    (tmp_path / "file").touch()
    done = precompile(tmp_path / "file" / "kernels", "--arch", "90", *CALLS)
    assert done.returncode == 1 and "kernels: Not a directory" in done.stderr


@pytest.mark.on("torch-cuda")
def test_the_command_in_the_error_adds_the_kernels(lib, tmp_path):
    code = """
        import torch
        x = torch.randn(50, 3000, device="cuda")
        try:
            print(torch.equal(ordina.sort(x, axis=0), x.sort(0).values))
        except RuntimeError as error:
            print(error)
    """
    variables = {"ORDINA_CACHE_DIR": str(tmp_path), "ORDINA_NVRTC": "/absent"}
    (advice,) = re.findall(r"`ordina-precompile (.*?)`", run(code, **variables))
    assert precompile(*advice.split()).returncode == 0
    assert run(code, **variables) == "True"
