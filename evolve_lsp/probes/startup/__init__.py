"""The folder that goes on PYTHONPATH, so that every Python child runs `sitecustomize`."""
