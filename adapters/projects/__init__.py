"""tama projects on disk: reading, checking, scaffolding, drawing and packing them."""
