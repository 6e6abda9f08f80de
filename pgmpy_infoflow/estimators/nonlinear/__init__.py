"""Fitted mechanisms and nearest neighbours, for any mix of columns."""
