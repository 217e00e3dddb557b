"""The programs in `examples`, on small inputs. Each checks its own results."""

import importlib

import pytest

from test_docs import ROOT


@pytest.mark.on("torch-cpu", "torch-cuda")
@pytest.mark.parametrize(("name", "sizes"), [("top_p", (4, 500)), ("moe_routing", (64, 32))])
def test_an_example_runs_in_every_mode(lib, name, sizes, monkeypatch, capsys):
    monkeypatch.syspath_prepend(ROOT / "examples")
    importlib.import_module(name).main(*sizes, lib.device)
    modes = [line.split()[0] for line in capsys.readouterr().out.splitlines() if "| PyTorch" in line]
    assert modes == ["eager", "compiled", *["graph"] * lib.is_gpu]
