"""R's glm and lm, and their families."""
