"""Documents and pictures as a model can take them: text in pages, and images of a fit size."""
