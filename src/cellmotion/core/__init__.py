"""The types that everything else passes around, and the plumbing they share."""
