"""Every family, on awkward shapes and through each interface, beside its peers."""
