"""The kinds of blood film. Each owns its labels, its analyser and its counting rule."""
