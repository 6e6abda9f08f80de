"""What is decided before any fit: rows, columns, lags, time effects, weights and resampling."""
