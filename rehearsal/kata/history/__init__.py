"""The recorded tool calls: importing, buffering, masking and storing them."""
