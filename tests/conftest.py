import os

import numpy as np
import pytest

os.environ["AWS_EC2_METADATA_DISABLED"] = "true"


@pytest.fixture
def rng():
    return np.random.default_rng(20270102)
