"""A laboratory's rules: specimens, review, counts, reports and quality assurance."""
