"""Every message and file that passes between the product, the driver, workers and recorders.

    product -- commands.py --> driver -- worker.py --> a worker for the original
                                 ^             `-----> a worker for the rewrite
                                 `-- recording.py, program.py -- a recorder in each process

The product starts the driver once for each command, and the driver never imports the project.
For Python it runs in the project's interpreter, and for JavaScript in ours.

A message is a plain dictionary, so a worker needs these types only for type checking. Python's
workers get pickles, and Node's get lines of JSON. After changing a message, run `make lint`: it
checks Python with mypy, and Node with tsc against declarations that are generated from here.

A new operation is a method of `WorkerInterface`, of `WorkerProcess` and of both workers. A new
language needs a `Backend`, a `WorkerProcess`, a recorder and a worker.
"""
