"""Agent-based models of moving cells."""
