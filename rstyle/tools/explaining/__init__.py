"""What any fit relies on, and how: permutation importance and partial dependence."""
