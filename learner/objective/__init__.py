"""What learning minimises: the codes for models and targets, the losses, and the tuned settings."""
