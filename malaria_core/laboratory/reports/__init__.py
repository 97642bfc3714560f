"""What may be said of a specimen, its signature, and the forms of its report."""
