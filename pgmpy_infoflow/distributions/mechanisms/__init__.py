"""Flexible models of one column given others."""
