"""Fine-tuning a model on a laboratory's own verdicts."""
