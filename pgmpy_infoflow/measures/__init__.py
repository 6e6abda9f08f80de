"""The public measures and the tables built from them."""
