"""The script that the binary starts. It checks the interpreter, then hands over to the package beside it."""

import importlib.util
import os
import shlex
import sys

CHANNEL = 3


def how_to_install(missing: list[str]) -> str:
    import sysconfig

    python = shlex.quote(sys.executable)
    # pip refuses to change a Python that belongs to the system's package manager, as Debian's and Homebrew's do.
    managed = os.path.exists(os.path.join(sysconfig.get_path("stdlib"), "EXTERNALLY-MANAGED"))
    if managed and sys.prefix == sys.base_prefix:
        return (
            f"Run: {python} -m venv ~/baram-env && ~/baram-env/bin/pip install jinja2 pendulum\n"
            "Then: export BARAM_PYTHON=~/baram-env/bin/python\n"
            "Or on Debian or Ubuntu: sudo apt install python3-jinja2 python3-pendulum"
        )
    return f"Run: {python} -m pip install {' '.join(missing)}"


def check_environment() -> None:
    if sys.version_info < (3, 10):  # noqa: UP036 (this is the check)
        sys.exit(
            f"{sys.executable} is Python {sys.version.split()[0]}, and baram needs 3.10 or newer.\n"
            "Choose another with --python or BARAM_PYTHON."
        )
    missing = [name for name in ("jinja2", "pendulum") if importlib.util.find_spec(name) is None]
    if missing:
        sys.exit(
            f"{sys.executable} has no {' and no '.join(missing)}.\n"
            f"{how_to_install(missing)}\n"
            "Or point --python or BARAM_PYTHON at another environment, such as your Airflow's."
        )


def compile_once(root: str) -> None:
    """Compile the package even where PYTHONDONTWRITEBYTECODE is set, since every start reads it."""
    if not os.path.exists(importlib.util.cache_from_source(os.path.join(root, "boot.py"))):
        if child := os.fork():  # the compiler's litter would be in every fork of this process
            os.waitpid(child, 0)
            return
        try:
            import compileall

            compileall.compile_dir(root, quiet=2)
        finally:
            os._exit(0)


def boot() -> None:
    check_environment()
    root = os.path.dirname(os.path.realpath(__file__))
    if sys.path[0] != root:
        sys.path.insert(0, root)
    compile_once(root)
    # The binary fixed the seed for this process. The programs that tasks start choose their own.
    if os.environ.pop("BARAM_FIXED_HASH_SEED", None):
        del os.environ["PYTHONHASHSEED"]

    from airflow._runtime import heap

    heap.reserve()

    from airflow._runtime.main import main

    main(CHANNEL)


if __name__ == "__main__":
    boot()
