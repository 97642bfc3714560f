"""A person's verdicts on cells, and the evidence shown beside them."""
