"""The `qkcore` command. Each command's module imports what it needs only when it runs."""

import click

import qkcore
from qkcore.cli.backends import backends
from qkcore.cli.check_backend import check_backend
from qkcore.cli.compare import compare
from qkcore.cli.console import PlainGroup
from qkcore.cli.encodings import encodings
from qkcore.cli.jobs import jobs
from qkcore.cli.plan import plan
from qkcore.cli.predict import predict
from qkcore.cli.run import run

COMMANDS = [
    backends,
    check_backend,
    compare,
    encodings,
    jobs,
    plan,
    predict,
    run,
]


@click.group(cls=PlainGroup, commands=COMMANDS, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(qkcore.__version__, prog_name="qkcore")
def main() -> None:
    """Quantum kernels, from a table of data to a scored model."""
