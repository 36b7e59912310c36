"""The CUDA back end: host code for the kernels in `kernels/`."""
