"""Many movies in one command."""
