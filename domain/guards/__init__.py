"""The rules that decide which calls need a yes, whatever the model has read."""
