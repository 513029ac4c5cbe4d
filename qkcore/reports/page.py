"""One self-contained HTML page: verdicts in words, and then sections of figures and tables."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING

import pandas as pd

import qkcore
from qkcore.canvas import to_png
from qkcore.storage import PathLike, write_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False)
class Section:
    title: str
    text: str = ""
    figures: Sequence[Figure] = ()
    table: pd.DataFrame | None = None
    prose: bool = False
    """Whether the table's cells are sentences, which wrap."""


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    title: str
    subtitle: str
    verdicts: Sequence[str]
    sections: Sequence[Section]

    @cached_property
    def html(self) -> str:
        from jinja2 import Environment, PackageLoader, StrictUndefined

        loader = PackageLoader("qkcore.reports", ".")
        environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
        environment.filters["png"] = lambda figure: b64encode(to_png(figure)).decode()
        return environment.get_template("page.html").render(report=self, version=qkcore.__version__)

    def save(self, path: PathLike) -> None:
        write_text(path, self.html)

    def _repr_html_(self) -> str:
        """In a frame, so that its styles stay out of the notebook."""
        return (
            f'<iframe sandbox srcdoc="{escape(self.html)}" style="width:100%;height:50em;border:0"></iframe>'
        )
