"""One function for each kind of plot. Only this package imports matplotlib."""
