"""R's statistics that fit no model."""
