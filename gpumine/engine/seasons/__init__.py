"""The search for seasonal patterns. One host program drives the kernels of either back end."""
