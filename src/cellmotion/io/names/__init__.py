"""What the names of image files and their folders say about well, field, time, plane and channel."""
