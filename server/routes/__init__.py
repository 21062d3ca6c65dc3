"""A blueprint for each subject. Views stay thin."""
