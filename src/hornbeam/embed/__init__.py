"""Principal components and Laplacian eigenmaps."""
