"""Feature maps: each turns a row of data into a circuit."""

from qkcore.maps.amplitude import Amplitude
from qkcore.maps.base import Custom, FeatureMap, as_feature_map
from qkcore.maps.dependency import Dependency
from qkcore.maps.pauli import ZZ, Pauli, Z
from qkcore.maps.rotations import IQP, Angle, Nonlinear
from qkcore.maps.trainable import Chebyshev, Covariant, HardwareEfficient

BUILT_IN: dict[str, type[FeatureMap]] = {
    "z": Z,
    "zz": ZZ,
    "pauli": Pauli,
    "angle": Angle,
    "iqp": IQP,
    "nonlinear": Nonlinear,
    "dependency": Dependency,
    "covariant": Covariant,
    "amplitude": Amplitude,
    "hardware_efficient": HardwareEfficient,
    "chebyshev": Chebyshev,
    "custom": Custom,
}
"""The maps by the name that a config uses."""

__all__ = [
    "IQP",
    "ZZ",
    "Amplitude",
    "Angle",
    "Chebyshev",
    "Covariant",
    "Custom",
    "Dependency",
    "FeatureMap",
    "HardwareEfficient",
    "Nonlinear",
    "Pauli",
    "Z",
    "as_feature_map",
]
