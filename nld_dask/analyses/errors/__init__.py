"""How often each label's writers make each kind of error."""
