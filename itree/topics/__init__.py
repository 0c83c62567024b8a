"""Topic forests, whichever engine made them."""
