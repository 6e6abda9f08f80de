"""Bias, intervals, null distributions and multiple tests."""
