"""What Granger causality adds to the linear fit: the textbook test, a fit to each trial, all pairs."""
