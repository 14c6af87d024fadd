"""The use cases of schedules: making them and firing them."""
