"""The parts of check-container.py: the deployment, the talk with its bot, and the checks."""
