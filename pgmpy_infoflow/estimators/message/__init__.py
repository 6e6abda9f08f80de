"""Information about a message, across trials at one step."""
