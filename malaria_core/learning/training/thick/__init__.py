"""Building the thick film's model: the recogniser and the classifier."""
