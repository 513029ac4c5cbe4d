"""Shallow circuits of any width, contracted qubit by qubit instead of gate by gate.

Between two of its one-qubit gates, a qubit's value is one binary variable, and a circuit is a product of
small tables of such variables. A sweep along the qubits holds only the variables that join those behind it
to those ahead. They index the bonds of a matrix product state, whose tensors are never multiplied out. A ring
is a chain that carries its closing bond along.
"""
