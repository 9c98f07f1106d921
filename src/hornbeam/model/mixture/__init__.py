"""A fitted mixture of experts: y = Σ gₖ(x) Eₖ(x), over the few experts that a gate chooses."""

from hornbeam.model.mixture.scorer import Mixture

__all__ = ["Mixture"]
