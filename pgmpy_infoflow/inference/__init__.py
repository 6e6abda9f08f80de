"""The bias, confidence interval and test of a statistic of a law."""
