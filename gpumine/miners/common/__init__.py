"""What the miners share."""
