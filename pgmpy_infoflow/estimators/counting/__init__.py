"""Relative frequencies of discrete columns."""
