"""`python -m nfntm`, which is how torchrun starts it."""

from nfntm.cli import main

main(prog_name="nfntm")
