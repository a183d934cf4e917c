"""The examples of an installed Airflow, which import each other by this name. None of them is ours."""

import os
import sys

_folders = (os.path.join(entry, "airflow", "example_dags") for entry in sys.path)
__path__ = list(filter(os.path.isdir, _folders))
