"""Top-k and top-p beside the kernels that were written for them alone. `build` compiles those, behind C shims."""
