"""Statistical evidence that takes too long for the tests."""
