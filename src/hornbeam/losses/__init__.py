"""Losses: their values, gradients and hessians, best constants and links."""
