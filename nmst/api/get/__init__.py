"""`nmst get`: installs a model, by training it on a public treebank or from an address."""
