"""One file for each method, and the machinery that the factor methods share."""
