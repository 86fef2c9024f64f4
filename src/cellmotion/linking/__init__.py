"""From points to tracks: scorers weigh candidate links, and linkers choose among them."""
