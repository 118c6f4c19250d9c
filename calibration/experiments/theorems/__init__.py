"""The theorems of both papers, case by case, on the true chains."""
