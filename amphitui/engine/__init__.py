"""The dispatcher: it drives the generators, and knows no screen and no provider."""
