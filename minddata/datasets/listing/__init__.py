"""Finding the images in folders and in tar shards."""
