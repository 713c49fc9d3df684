"""Searching trees with requests in the language of Grew-match."""
