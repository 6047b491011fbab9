"""Reading scenarios in tunery's, irace's and AClib's formats."""
