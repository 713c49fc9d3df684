"""Plain text: cutting a stream of it into windows, and making sentences of its tokens."""
