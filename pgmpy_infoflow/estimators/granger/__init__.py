"""Autoregressions and the tests of Granger causality."""
