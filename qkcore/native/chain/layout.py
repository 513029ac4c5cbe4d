"""Put qubits in a line that few gates cross, whatever their numbers."""

from collections.abc import Collection, Sequence
from itertools import accumulate, pairwise

import numpy as np

Links = Collection[Sequence[int]]
"""For each gate on several qubits, those qubits."""


def line_up(n_qubits: int, links: Links, crossings: Collection[tuple[int, Sequence[int]]]) -> list[int]:
    """Each qubit's place. A crossing is a bit that its qubit must carry as far as the last of some others."""
    edges = _edges(links)
    orders = [list(range(n_qubits))]
    in_order = sum(b - a > 1 for a, b in edges) <= is_ring(n_qubits, links)
    if not in_order and 3 * len(edges) <= n_qubits**2:  # No order helps a nearly complete graph.
        orders += _walks(n_qubits, edges)
    candidates = [np.argsort(order[::step]).tolist() for order in orders for step in (1, -1)]
    return min(candidates, key=lambda places: sum(1 << bits for bits in cut_bits(places, crossings)))


def cut_bits(places: Sequence[int], crossings: Collection[tuple[int, Sequence[int]]]) -> list[int]:
    """How many bits cross the cut after each place."""
    change = [0] * len(places)
    for qubit, others in crossings:
        change[places[qubit]] += 1
        change[max(places[qubit], *(places[other] for other in others))] -= 1
    return list(accumulate(change))


def is_ring(n_qubits: int, links: Links) -> bool:
    """Whether connected qubits have two neighbours each."""
    edges = _edges(links)
    return bool(edges) and bool((np.bincount(np.ravel(list(edges)), minlength=n_qubits) == 2).all())


def _edges(links: Links) -> set[tuple[int, int]]:
    return {edge for link in links for edge in pairwise(sorted(link))}


def _walks(n_qubits: int, edges: set[tuple[int, int]]) -> list[list[int]]:
    """Breadth first, which suits ladders and grids, and depth first, which suits rings and trees."""
    from scipy.sparse import csgraph, csr_array

    graph = csr_array((np.ones(len(edges)), np.array(sorted(edges), np.int32).T), (n_qubits, n_qubits))
    broad = csgraph.reverse_cuthill_mckee(graph).tolist()
    deep = csgraph.depth_first_order(graph, broad[0], directed=False, return_predecessors=False).tolist()
    return [broad, list(dict.fromkeys(deep + broad))]
