"""R's basics, and what every layer shares."""
