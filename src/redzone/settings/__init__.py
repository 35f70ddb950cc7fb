"""What the user asked for: options, settings files and suppressions."""
