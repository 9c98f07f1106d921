"""Laplacian eigenmaps: the graph of neighbours, and its lowest eigenvectors."""
