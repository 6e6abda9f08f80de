"""Ways to evaluate an identified formula on a sample."""
