"""`advise`: whether a start mixes fast, and how long it needs."""
