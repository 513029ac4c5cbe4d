"""Do results from several backends or days agree within shot noise, and what is their consensus?"""

from qkcore.reconciliation.compare import Comparison, Figures
from qkcore.reconciliation.verdict import Reconciliation, reconcile

__all__ = ["Comparison", "Figures", "Reconciliation", "reconcile"]
