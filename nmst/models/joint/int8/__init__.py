"""The heads of `joint` in int8, for parsing.

Arcs, labels and tags read the encoder's `Activations`. Each takes `_ROWS` at a time through
its steps, so that their floats stay in the cache. A kernel's last arguments are scratch.
"""
