"""Runs a function on every rank of a new process group: gloo's for the CPU, and NCCL's for a GPU."""

import datetime
import multiprocessing
import os
import sys
import tempfile
import time
import traceback
from pathlib import Path

import libraries

# Each rank is forked from a process that has imported these, which takes seconds.
_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(
    ["ml_dtypes", "pytest", "torch.distributed.tensor", "ordina.distributed", "ordina.torch"]
)
_PATIENCE = 400


def on_ranks(size, lib, function, *arguments, timeout=_PATIENCE, exit_codes=None):
    """Calls `function(lib, *arguments)` on each rank. `timeout` is the group's, in seconds."""
    with tempfile.TemporaryDirectory() as folder:
        shared = size, lib.device, folder, timeout, function, arguments
        ranks = [_CONTEXT.Process(target=_run, args=(rank, *shared)) for rank in range(size)]
        for rank in ranks:
            rank.start()
        deadline = time.monotonic() + _PATIENCE
        for rank in ranks:
            rank.join(max(deadline - time.monotonic(), 0))
        codes = [rank.exitcode for rank in ranks]
        for rank in ranks:
            rank.kill()
        # The first to fail is the cause, since the others then lose their connection.
        failures = sorted(Path(folder).glob("failure*"), key=lambda path: path.stat().st_mtime_ns)
        assert not failures, failures[0].read_text()
        assert codes == (exit_codes or [0] * size)


def _run(rank, size, device, folder, timeout, function, arguments):
    # NCCL lets two ranks share a GPU if it takes them to be on different hosts.
    os.environ.update(GLOO_SOCKET_IFNAME="lo", NCCL_SOCKET_IFNAME="lo", NCCL_HOSTID=f"rank-{rank}")
    lib = libraries.load(f"torch-{device}")
    try:
        lib.torch.set_num_threads(1)
        options = {"rank": rank, "world_size": size, "timeout": datetime.timedelta(seconds=timeout)}
        lib.torch.distributed.init_process_group("nccl" if lib.is_gpu else "gloo", f"file://{folder}/store", **options)
        if function(lib, *arguments) != "broken":
            lib.torch.distributed.barrier()
            # Or else NCCL may not yet have sent this rank's part of the barrier.
            lib.torch.distributed.destroy_process_group()
    except BaseException:  # noqa: BLE001
        Path(folder, f"failure{rank}").write_text(f"on rank {rank}:\n{traceback.format_exc()}")
    sys.stdout.flush()
    # gloo's threads can abort an interpreter that is shutting down.
    os._exit(0)
