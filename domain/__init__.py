"""Events, effects and workflows. Pure: no clock, randomness, environment or I/O."""
