"""Plugins, from the plugins folder and from installed packages. They load when one of their macros is first used."""

from __future__ import annotations

import logging
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib.util import module_from_spec, spec_from_file_location
from types import ModuleType
from typing import Any

from airflow._runtime import channel
from airflow.configuration import conf

log = logging.getLogger(__name__)

# Both are filled by `ensure_plugins_loaded`.
plugins: list[AirflowPlugin] | None = None
import_errors: dict[str, str] = {}


class AirflowPluginException(Exception):
    """A plugin is not well formed."""


class AirflowPlugin:
    """Of what a plugin may list, only `macros` is used: a timetable works without being listed."""

    name: str | None = None
    macros: Sequence[Any] = ()
    timetables: Sequence[type] = ()

    @classmethod
    def validate(cls) -> None:
        if not cls.name:
            raise AirflowPluginException(f"the plugin {cls.__name__} needs a `name`")

    @classmethod
    def on_load(cls, *args: Any, **kwargs: Any) -> None:
        """Called once in each process that loads the plugins."""


def plugin_files() -> dict[str, bytes]:
    """The text of the files in the plugins folder that may define a plugin. The rest are libraries."""
    folder = conf.get("core", "plugins_folder")
    if not os.path.isdir(folder):
        return {}
    texts = {}
    for path in channel.call("dag.files", folder=folder, safe_mode=False) or ():
        if path.endswith(".py") and os.access(path, os.R_OK):
            with open(path, "rb") as file:
                texts[path] = file.read()
    return {path: text for path, text in texts.items() if b"Plugin" in text}


def ensure_plugins_loaded() -> list[AirflowPlugin]:
    """One that fails is logged and left out, so that it harms only those who need it."""
    global plugins
    if plugins is not None:
        return plugins
    plugins = []
    for origin, load in _origins():
        try:
            for plugin in load():
                if all(plugin.name != known.name for known in plugins):
                    plugin.on_load()
                    plugins.append(plugin())
        except (Exception, SystemExit) as error:
            import_errors[origin] = f"{type(error).__name__}: {error}"
            log.warning("Leaving out the plugin at %s: %s", origin, import_errors[origin])
    return plugins


def _origins() -> Iterator[tuple[str, Callable[[], list[type[AirflowPlugin]]]]]:
    from importlib.metadata import entry_points

    for path in plugin_files():
        yield path, partial(plugins_in, path)
    for entry in entry_points(group="airflow.plugins"):
        yield entry.value, partial(_target_of, entry)


def _target_of(entry: Any) -> list[type[AirflowPlugin]]:
    return _plugins_among([entry.load()])


def plugins_in(path: str) -> list[type[AirflowPlugin]]:
    """Import a file of the plugins folder."""
    name = os.path.relpath(path, conf.get("core", "plugins_folder")).removesuffix(".py").replace(os.sep, ".")
    module = sys.modules.get(name.removesuffix(".__init__"))
    if module is None or getattr(module, "__file__", None) != path:
        # Under a name of its own, since a module in the DAG folder may have the same.
        spec: Any = spec_from_file_location(f"plugin_file_{name.replace('.', '_')}", path)
        module = sys.modules[spec.name] = module_from_spec(spec)
        spec.loader.exec_module(module)
    return _plugins_among(list(vars(module).values()))


def _plugins_among(values: list[Any]) -> list[type[AirflowPlugin]]:
    found = list(filter(_is_plugin, values))
    for plugin in found:
        plugin.validate()
    return found


def _is_plugin(value: Any) -> bool:
    """A class with no name that others derive from is a shared base."""
    if not (isinstance(value, type) and issubclass(value, AirflowPlugin)) or value is AirflowPlugin:
        return False
    return bool(value.name) or not value.__subclasses__()


def macros_of(plugin_name: str) -> ModuleType | None:
    """The module `airflow.macros.NAME`. Airflow spells it in lower case."""
    for plugin in ensure_plugins_loaded():
        if plugin.macros and str(plugin.name).lower() == plugin_name.lower():
            module = ModuleType(f"airflow.macros.{plugin_name}")
            vars(module).update({macro.__name__: macro for macro in plugin.macros})
            return module
    return None
