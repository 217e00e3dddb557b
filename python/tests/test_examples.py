"""The programs in `examples`, on small inputs. Each checks its own results."""

import importlib
import os
import runpy
import subprocess
import sys

import numpy as np
import pytest

import libraries
from test_docs import ROOT


@pytest.mark.on("torch-cpu", "torch-cuda")
@pytest.mark.parametrize(("name", "sizes"), [("top_p", (4, 500)), ("moe_routing", (64, 32))])
def test_an_example_runs_in_every_mode(lib, name, sizes, monkeypatch, capsys):
    monkeypatch.syspath_prepend(ROOT / "examples")
    importlib.import_module(name).main(*sizes, lib.device)
    modes = [line.split()[0] for line in capsys.readouterr().out.splitlines() if "| PyTorch" in line]
    assert modes == ["eager", "compiled", *["graph"] * lib.is_gpu]


@pytest.mark.on("torch-cpu", "torch-cuda")
def test_a_models_matrices_are_clipped_at_their_quantiles(lib, tmp_path, monkeypatch, capsys):
    files, rng = libraries.need("safetensors.numpy"), np.random.default_rng(0)
    model = {"weight": rng.standard_t(3, (300, 200)).astype(np.float32), "bias": rng.standard_normal(200)}
    files.save_file(model, tmp_path / "model.safetensors")
    monkeypatch.syspath_prepend(ROOT / "examples")
    arguments = [str(tmp_path), "--share", "0.01", "--device", lib.device, "--out", str(tmp_path / "clipped")]
    importlib.import_module("clip_weights").main(arguments)

    clipped = files.load_file(tmp_path / "clipped" / "model.safetensors")
    bounds = np.quantile(model["weight"].astype(np.float64), [0.01, 0.99]).astype(np.float32)
    assert np.array_equal(clipped["weight"], model["weight"].clip(*bounds))
    assert np.array_equal(clipped["bias"], model["bias"])
    assert [line.split()[:2] for line in capsys.readouterr().out.splitlines()[1:]] == [["weight", "60,000"]]


@pytest.mark.on("torch-cpu")
def test_an_auroc_under_torchrun(lib):
    launcher = ["-m", "torch.distributed.run", "--nproc-per-node", "4", "--rdzv-backend", "c10d"]
    command = [
        sys.executable,
        *launcher,
        "--rdzv-endpoint",
        "127.0.0.1:0",
        "--local-addr",
        "127.0.0.1",
        ROOT / "examples" / "sharded_auroc.py",
    ]
    done = subprocess.run(
        command,
        env={**os.environ, "GLOO_SOCKET_IFNAME": "lo"},
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    assert done.returncode == 0 and "2,500,000 scores on 4 ranks is 0.76" in done.stdout, done.stderr[-2000:]


UNEDITED = {
    "sample_text": ("transformers", "--random-weights --samples 2 --tokens 3", {"topk", "sort_with_indices"}),
    "coalesce_graph": ("torch_geometric", "--graphs 1 --nodes 100 --edges 5000", {"sort_with_indices"}),
    "auroc": ("torchmetrics", "--epochs 2 --batch-size 500", {"argsort"}),
}


@pytest.mark.on("torch-cpu", "torch-cuda")
@pytest.mark.parametrize("name", UNEDITED)
def test_an_unedited_program_prints_the_same_with_ordina_under_it(lib, name, monkeypatch, capsys):
    from installed import installed

    (package, arguments, functions), script = UNEDITED[name], ROOT / "examples" / "unedited" / f"{name}.py"
    libraries.need(package)
    monkeypatch.setattr(sys, "argv", [name, *arguments.split(), "--device", lib.device])

    def results():
        runpy.run_path(str(script), run_name="__main__")
        return capsys.readouterr().out.splitlines()[:-1]

    expected = results()
    with installed() as calls:
        assert results() == expected != []
    assert functions <= set(calls) and "ordina" not in script.read_text().lower()
