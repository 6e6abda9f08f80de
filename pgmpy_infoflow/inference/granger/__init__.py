"""What Granger causality adds to the linear fit: the F test, a fit to each trial, all pairs."""
