"""/usage and `mendcode usage`: tokens, cost and savings."""
