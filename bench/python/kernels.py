"""Where one of our calls spends its time on the GPU."""

import torch

import contenders
import inputs
from points import Point


def describe(point: Point) -> str:
    """Each launch, copy and memset of one call after a warm-up, with its microseconds."""
    call = contenders.ours(point, inputs.make(point)).call
    call()
    torch.cuda.synchronize()
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA], acc_events=True) as profile:
        call()
        torch.cuda.synchronize()
    events = [event for event in profile.events() or [] if event.device_type == torch.autograd.DeviceType.CUDA]
    spans = sorted((event.time_range.start, event.time_range.end, event.name) for event in events)
    if not spans:
        return f"{point} the profiler saw no work on the GPU"
    busy, whole = sum(end - start for start, end, _ in spans), spans[-1][1] - spans[0][0]
    launches = ", ".join(f"{name.partition(' (')[0]} {end - start:.0f}" for start, end, name in spans)
    return f"{point} busy for {busy:.0f} of {whole:.0f} us\n    {launches}"
