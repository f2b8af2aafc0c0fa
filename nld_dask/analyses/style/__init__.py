"""Measures of style, after Feng, Banerjee and Choi (2012), on unbinarised trees."""
