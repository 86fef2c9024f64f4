"""Linkers choose among candidate links."""
