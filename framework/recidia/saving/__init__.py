"""What outlives a process: saved models, their predictions, and run folders."""
