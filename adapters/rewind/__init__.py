"""Snapshots of workspaces: the walk, the store beside the log, and putting files back."""
