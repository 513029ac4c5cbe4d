"""Feature maps: each turns a row of data into a circuit."""

from qkcore.maps.base import Custom, FeatureMap, as_feature_map
from qkcore.maps.pauli import ZZ, Pauli, Z
from qkcore.maps.rotations import IQP, Angle, Nonlinear

BUILT_IN: dict[str, type[FeatureMap]] = {
    "z": Z,
    "zz": ZZ,
    "pauli": Pauli,
    "angle": Angle,
    "iqp": IQP,
    "nonlinear": Nonlinear,
    "custom": Custom,
}
"""The maps by the name that a config uses."""

__all__ = ["IQP", "ZZ", "Angle", "Custom", "FeatureMap", "Nonlinear", "Pauli", "Z", "as_feature_map"]
