"""The permutation test of a message against many signals and steps."""
