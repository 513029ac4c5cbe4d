"""Maps without entanglement, beside scikit-learn's RBF kernel on the same table."""

from collections.abc import Iterator

import qkcore as qk
from benchmarks.harness import Row, benchmark, difference, table, timed
from benchmarks.script import run_script


@benchmark
def product_maps() -> Iterator[Row]:
    from sklearn.metrics.pairwise import rbf_kernel

    X = table(2000, 14, spread=0.5)
    for name, feature_map in {"Z": qk.maps.Z(), "Angle": qk.maps.Angle()}.items():
        kernel = qk.FidelityKernel(feature_map, progress=False)
        ours, theirs = timed(lambda kernel=kernel: kernel(X)), timed(lambda: rbf_kernel(X))
        error = difference(ours.result[:50, :50], run_script(feature_map.circuit(14), X[:50])[1].result)
        work = f"{name} map, 14 qubits, 2,000 rows"
        yield Row(work, "rbf_kernel", ours.seconds, theirs.seconds, 0.5, ours.first, error)
