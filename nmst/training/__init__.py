"""Training: checking the data, the loop, and scores on the dev set."""
