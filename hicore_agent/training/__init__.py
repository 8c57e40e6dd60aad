"""What a plan changes in training: the rewards, and the network's input."""
