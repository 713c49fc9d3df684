"""CoNLL-U, CoNLL-U Plus, CoNLL-X and CoNLL-2009."""
