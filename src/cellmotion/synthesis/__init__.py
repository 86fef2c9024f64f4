"""Movies with exact truth."""
