"""Which differences between models are more than the luck of the splits."""

import numpy as np
import pandas as pd
from scipy.special import stdtr

from qkcore.studies.grid import half_width

ALPHA = 0.05


def against(scores: pd.DataFrame, reference: pd.Series, overlap: float, resolution: float) -> pd.DataFrame:
    """For each column of `scores`, whose rows are splits: its `difference`, that one's `ci`, and `p`.

    The test is Nadeau and Bengio's corrected t on paired differences, with Holm's correction for the number
    of columns. Scores move in steps of `resolution`, so a smaller scatter than that is taken for chance.
    """
    differences = scores.sub(reference, axis=0)
    mean, count, deviation = differences.mean(), differences.count(), differences.std().clip(lower=resolution)
    t = mean.abs() / (deviation * np.sqrt(1 / count + overlap))
    p = pd.Series(2 * stdtr(count - 1, -t), scores.columns).sort_values()
    holm = (p * np.arange(len(p), 0, -1)).cummax().clip(upper=1)
    table = {"difference": mean, "ci": half_width(deviation, count, overlap), "p": holm}
    return pd.DataFrame(table, index=scores.columns)
