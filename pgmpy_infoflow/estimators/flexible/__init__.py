"""Regressions that grow curves, interactions and richer noise as the data support them."""
