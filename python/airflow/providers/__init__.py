"""The one package that reaches into installed distributions. Our own folder comes first, so `standard` is ours."""

import os
import sys

_folders = (os.path.join(entry, "airflow", "providers") for entry in sys.path)
__path__ = list(dict.fromkeys([*__path__, *filter(os.path.isdir, _folders)]))
