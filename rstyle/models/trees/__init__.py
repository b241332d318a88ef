"""Single trees, random forests and boosting."""
