"""From a traced energy to arithmetic that the chain can run on eight replicas at once."""
