"""Finding the likely errors of a treebank."""
