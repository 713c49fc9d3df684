"""What the Makefile's bench targets run, each as `python -m benchmarks.NAME`."""
