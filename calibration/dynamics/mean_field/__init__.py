"""Heat-bath dynamics for a mean-field energy that the user writes."""
