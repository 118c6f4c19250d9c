from surrogate.exits.window import checked_start as checked_start
