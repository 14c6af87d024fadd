"""Each module wires one feature into an App: its performers, tools, commands and projections."""
