"""The forms that outputs take on the wire."""
