"""Model providers. Only `connection` imports an SDK, and only at the first call."""
