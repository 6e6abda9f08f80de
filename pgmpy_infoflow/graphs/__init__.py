"""Causal structure: separation, adjustment and identification. No numbers."""
