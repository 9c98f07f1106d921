"""Tables as users have them, turned into the numbers and bins that models learn from."""
