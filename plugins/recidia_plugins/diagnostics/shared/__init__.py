"""What several diagnostics compute or draw alike."""
