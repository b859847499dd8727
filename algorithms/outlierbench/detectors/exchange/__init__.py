"""The exchange between regions of space that keeps a detector exact on many nodes."""
