"""From the network's likelihoods to a row's score, its blame and its repair."""
