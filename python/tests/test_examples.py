"""The programs in `examples`, on small inputs. Each checks its own results."""

import importlib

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
