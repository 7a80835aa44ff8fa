"""The steps of `runs/profile.py`: find the project, run the command, attribute its time, rank."""
