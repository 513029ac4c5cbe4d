"""How a kernel's requests are to be run."""

from dataclasses import dataclass
from functools import cached_property

from qkcore.backend import Backend
from qkcore.errors import UnsupportedError
from qkcore.execution.routes import EXACT, SAMPLED


def is_device(backend: Backend) -> bool:
    """Whether its counts cost money or time in a queue, and so are kept in a ledger by default."""
    return backend.capabilities.billed or backend.supports("submit")


@dataclass(frozen=True)
class Settings:
    backend: Backend
    name: str
    shots: int | None
    sampling: str
    seed: int
    replicate: int
    route: str
    memory_bytes: int
    progress: bool

    @cached_property
    def backend_samples(self) -> bool:
        """Whether the backend draws the shots, and not the core."""
        only_samples = is_device(self.backend) or not any(map(self.backend.supports, EXACT))
        samples = only_samples or self.sampling == "backend" or self.route in SAMPLED
        if samples and self.shots is None:
            raise UnsupportedError(f"With these settings {self.name} only samples. Set shots, such as 1000.")
        return samples
