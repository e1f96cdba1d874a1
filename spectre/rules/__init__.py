"""Rule sets as users see them."""
