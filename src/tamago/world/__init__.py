"""A whole Tamago in a scratch folder, under a clock that is moved by hand."""
