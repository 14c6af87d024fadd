"""What a tool is, and how its calls are assessed and made."""
