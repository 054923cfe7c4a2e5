"""What is said of each segment."""
