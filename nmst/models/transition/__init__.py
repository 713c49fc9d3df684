"""Zhang and Zhang's (2015) five greedy arc-standard parsers."""
