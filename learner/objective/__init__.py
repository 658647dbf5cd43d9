"""The one objective: the code for a model, the loss for the targets, and the constraints."""
