"""`joint` in int8, for parsing.

Arcs, labels and tags read the encoder's activations, (R, 2H). Each takes `_ROWS` at a time through
its steps, so that their floats stay in the cache. A kernel's last arguments are scratch.
"""
