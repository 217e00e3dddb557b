//! Stable sorting on NVIDIA GPUs and CPUs, with the same answer on every device.
