"""The use cases of the model loop: reading its setup and asking its model."""
