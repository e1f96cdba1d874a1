"""From files or a DataFrame to their matches."""
