"""A result as a notebook shows it: a heat map beside the facts that say how far to trust it."""

from __future__ import annotations

import base64
import html
import io
from typing import TYPE_CHECKING

from qkcore.kernels.provenance import truncation

if TYPE_CHECKING:
    from qkcore.kernels.result import KernelResult

_PIXELS = 240


def result_html(result: KernelResult) -> str:
    from matplotlib.image import imsave

    step, facts, report = -(-max(result.matrix.shape) // _PIXELS), result.provenance, result.repair
    shown, image = result.matrix[::step, ::step], io.BytesIO()
    imsave(image, shown, format="png")
    rows = {
        "Shape": " × ".join(map(str, result.matrix.shape)),
        "Colours": f"{shown.min():.3g} (dark) to {shown.max():.3g} (light)",
        "Backend": ", ".join(filter(None, map(facts.get, ("backend", "route", "backend_noise")))),
        "Shots": f"{facts['shots']:,}, mean error {result.stderr.mean():.2g}" if facts["shots"] else "none",
        "Circuits run": f"{result.circuits_run:,}",
        "Repair": f"{report.method}, a change of {report.change:.2%}" if report else "none",
    }
    if truncated := truncation(facts):
        rows["States"] = truncated
    table = "".join(f"<tr><th>{name}</th><td>{html.escape(text)}</td></tr>" for name, text in rows.items())
    return (
        '<div style="display:flex;gap:1em;align-items:center">'
        f'<img alt="Heat map of the matrix" style="width:{_PIXELS}px;max-height:{_PIXELS}px;'
        'image-rendering:pixelated" '
        f'src="data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}"><table>{table}</table></div>'
    )
