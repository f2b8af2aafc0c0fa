"""Whether one person wrote a text: the likeness of samples, trials, and likelihood ratios."""
