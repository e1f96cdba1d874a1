"""What the command shows to people: tables, notes, progress and errors."""
