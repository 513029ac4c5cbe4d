from . import backend as backend
from . import kernels as kernels
from . import maps as maps
from .backend import Backend as Backend
from .backend import hookimpl as hookimpl
from .circuit import Circuit as Circuit
from .circuit import Gate as Gate
from .circuit import t as t
from .circuit import x as x
from .errors import BackendError as BackendError
from .errors import InputError as InputError
from .errors import QkcoreError as QkcoreError
from .errors import QkcoreWarning as QkcoreWarning
from .errors import TooLargeError as TooLargeError
from .errors import UnsupportedError as UnsupportedError
from .interop import from_native as from_native
from .interop import to_native as to_native
from .kernels import FidelityKernel as FidelityKernel
from .kernels import KernelResult as KernelResult
from .kernels import Plan as Plan
from .kernels import ProjectedKernel as ProjectedKernel
from .kernels import load_result as load_result
from .kernels import repair_psd as repair_psd
from .noise import NoiseModel as NoiseModel
from .noise import NoiseRule as NoiseRule

__version__: str
