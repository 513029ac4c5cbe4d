"""The Quantum Feature Encoding Score. Its terms are Kurt's (arXiv:2608.27764); the scaling is ours."""

from dataclasses import asdict

import numpy as np
import pandas as pd

from qkcore.studies.encodings.design import Weights

_COSTS = ["gates", "depth", "seconds"]


def qfes(rows: pd.DataFrame, weights: Weights) -> pd.Series:
    """For each row, a weighted mean of terms that run from 0 at the worst map's mean to 1 at the best's.

    Costs count by their logarithm, and a test score above the training one is no gap. A term on which all
    the maps are equal is 1, and one that is undefined is left out.
    """
    shares = pd.Series(asdict(weights))
    terms = rows[shares.index].astype(float)
    terms[_COSTS] = -np.log(terms[_COSTS].clip(lower=1e-6))
    terms["gap"] = -terms["gap"].clip(lower=0)
    means = terms.groupby(rows["model"]).mean()
    extent = means.max() - means.min()
    scaled = 1 + (terms - means.max()) / extent.where(extent > 1e-12, np.inf)
    return (scaled * shares).sum(axis=1) / (scaled.notna() * shares).sum(axis=1)
