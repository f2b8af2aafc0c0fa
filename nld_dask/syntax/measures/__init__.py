"""Measures of trees: Feng, Banerjee and Choi's (2012), L2SCA's, and named constructions."""
