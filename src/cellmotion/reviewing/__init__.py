"""`review`: the report's player, served on an `Editor`."""
