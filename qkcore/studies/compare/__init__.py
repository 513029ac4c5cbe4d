"""Do platforms agree, how far is each from the exact kernel, what does that cost, and what is won back?"""

from qkcore.studies.compare.design import ComparisonStudy, NoiseLevel, Platform
from qkcore.studies.compare.result import ComparisonResult
from qkcore.studies.compare.run import run_comparison

__all__ = ["ComparisonResult", "ComparisonStudy", "NoiseLevel", "Platform", "run_comparison"]
