"""Lists the file of every module that this Python, or a process forked from it, executes."""

import os
import sys


def record(event, arguments):
    if event == "exec":
        with open(os.environ["EXECUTED_FILES"], "a") as files:
            print(arguments[0].co_filename, file=files)


sys.addaudithook(record)
