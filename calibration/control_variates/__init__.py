"""Quantities of mean zero that follow the outcome of a run, and so cancel most of its noise."""
