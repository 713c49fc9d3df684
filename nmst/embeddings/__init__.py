"""Training and importing word vectors."""
