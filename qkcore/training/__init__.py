"""Fits a kernel's trainable parameters and bandwidth to labels."""

from qkcore.training.train import Training, train_kernel

__all__ = ["Training", "train_kernel"]
