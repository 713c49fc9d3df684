"""Plain text: cutting a stream of it into windows, and writing its tokens as CoNLL-U."""
