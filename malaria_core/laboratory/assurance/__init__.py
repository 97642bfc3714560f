"""Quality assurance: blind audits, second reads, and the figures that they give."""
