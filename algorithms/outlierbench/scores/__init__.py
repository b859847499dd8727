"""What is done with scores: flagging outliers, and measuring quality."""
