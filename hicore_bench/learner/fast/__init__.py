"""The kernels that make the built-in network fast. Tests hold them to autograd."""
