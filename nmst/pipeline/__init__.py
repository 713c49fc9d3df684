"""From input files to parsed output."""
