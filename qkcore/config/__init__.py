"""TOML configs: reading them, validating them, and building what they describe."""

from qkcore.config.document import read_document
from qkcore.config.study import Config, load_config

__all__ = ["Config", "load_config", "read_document"]
