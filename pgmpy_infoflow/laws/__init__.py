"""Distributions of the three factors of a flow, as tables, Gaussians or weighted samples."""
