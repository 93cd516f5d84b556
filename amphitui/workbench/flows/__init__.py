"""What the commands that ask something do, from the first dialog to the last."""
