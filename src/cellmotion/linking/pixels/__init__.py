"""Evidence from outlines and images, and the changes to outlines that tracking calls for."""
