"""What can be done with a recorded run besides replaying it: change it, or erase it."""
