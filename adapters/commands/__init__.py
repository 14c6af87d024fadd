"""Shell commands: the tools that start them, and the processes that run them."""
