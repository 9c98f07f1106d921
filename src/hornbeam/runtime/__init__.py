"""What kernels run on: the compiler and its cache, vectors, threads and random numbers."""
