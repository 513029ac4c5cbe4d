"""Makes a measured kernel matrix positive semi-definite, and takes shot noise out of it."""

from qkcore.kernels.repair.methods import METHODS, RepairReport, repair, repair_psd, working_copies
from qkcore.kernels.repair.repeats import distinct_rows
from qkcore.kernels.repair.shot_noise import ShotNoise

__all__ = ["METHODS", "RepairReport", "ShotNoise", "distinct_rows", "repair", "repair_psd", "working_copies"]
