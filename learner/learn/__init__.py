"""Learning: from training rows and a configuration to a model."""
