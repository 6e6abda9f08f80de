"""Regressions, on the columns or on their normal scores."""
