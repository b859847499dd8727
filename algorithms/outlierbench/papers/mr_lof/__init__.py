"""LOF after a grid has pruned dense regions: MR_LOF, and its baselines GDLOF and FOMAUC."""
