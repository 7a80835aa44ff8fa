"""What the rules may rely on. Nothing here knows of a rule, or of the file's text."""
