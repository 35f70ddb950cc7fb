"""What a stack's frames mean to a reader: whose they are, their short names, what to fold."""
