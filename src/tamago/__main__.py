"""`python -m tamago`."""

from tamago.cli import main

main()
