"""The kernels that grow every tree."""
