from .backend import NativeBackend as NativeBackend
from .sdk import state_expectations as state_expectations
from .sdk import state_overlaps as state_overlaps
