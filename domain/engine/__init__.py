"""What every run is made of: events, effects, addresses, and the state folded from them."""
