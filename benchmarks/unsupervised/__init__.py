"""k-means, PCA and eigenmaps beside their peers."""
