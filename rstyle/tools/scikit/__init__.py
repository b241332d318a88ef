"""Any model as a scikit-learn estimator."""
