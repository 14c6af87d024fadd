"""Background jobs: work that goes on while its chat is free."""
