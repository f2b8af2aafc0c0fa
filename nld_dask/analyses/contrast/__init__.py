"""What marks each label: the features that it uses more or less than others, all else equal."""
