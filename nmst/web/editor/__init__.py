"""`nmst edit`: correcting the trees, tags and tokens of a CoNLL-U file in a browser."""
