"""GDDP and GODA: exact DB(k, r) on workers of unequal speed."""
