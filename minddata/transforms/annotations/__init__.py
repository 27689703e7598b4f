"""Ops that move masks, boxes and keypoints with their image."""
