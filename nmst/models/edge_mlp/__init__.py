"""The neural MST parser of Libovický (2016), with a label classifier."""
