"""Trees for people to look at: as text for a terminal, and as an HTML page."""
