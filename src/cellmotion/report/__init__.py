"""HTML from finished results. No science is computed here."""
