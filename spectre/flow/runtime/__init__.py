"""What all steps stand on: time, hidden columns, and keyed operators with their stored state."""
