"""What a study leaves on disk: the model file, the run folder and tables."""
