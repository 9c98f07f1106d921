"""k-means: its kernels, Lloyd's algorithm, the search for a good start, and the choice of k."""
