"""Statistics: ranking, hypothesis tests and confidence intervals."""
