"""How the trained files in the package are made."""
