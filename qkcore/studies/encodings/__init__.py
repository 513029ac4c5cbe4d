"""Which feature map suits a table, and is it any better than a classical model?"""

from qkcore.studies.encodings.design import EncodingStudy, Weights
from qkcore.studies.encodings.result import EncodingResult
from qkcore.studies.encodings.run import run_encodings

__all__ = ["EncodingResult", "EncodingStudy", "Weights", "run_encodings"]
