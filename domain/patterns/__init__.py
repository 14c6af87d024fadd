"""tama's multi-agent patterns, as workflows."""
