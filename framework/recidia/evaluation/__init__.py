"""From a `Dataset` to out-of-fold predictions and their metrics."""
