"""What learning minimises: the codes for models and targets, and the losses."""
