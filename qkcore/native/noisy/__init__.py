"""Noisy circuits, as networks of real transfer matrices in the Pauli basis.

A state is the vector Tr(Pρ) over Pauli strings P, so each wire of the circuit is a leg of size 4. Running
it forward is one order in which to contract the network, and taking an observable backward is another.
"""
