"""WKNNOM-MR: weighted neighbours along shifted Z-order curves."""
