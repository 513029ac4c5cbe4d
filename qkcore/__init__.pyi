from . import backend as backend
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

__version__: str
