"""From a table to a scored model: splitting, tuning, the run and the saved model."""
