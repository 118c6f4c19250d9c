"""The search for the phases, for β_c and the spinodals, and for the saddle."""
