"""Jinja environments, and the rendering of an object's template fields."""

from __future__ import annotations

import os
import zipfile
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from datetime import date, datetime
from typing import TYPE_CHECKING, Any

import jinja2
import jinja2.nativetypes
import jinja2.sandbox

from airflow._execution.log import LoggingMixin

if TYPE_CHECKING:
    from airflow._authoring.dag import DAG

# A field gets its file's text before it is rendered, and an error should still name the file.
_file_of_text: dict[str, str | None] = {}


def _date_filter(write: Callable[[Any], str]) -> Callable[[Any], str | None]:
    return lambda moment: None if moment is None else write(moment)


def _strftime_filter(form: str, quickly: Callable[[Any], str]) -> Callable[[Any], str | None]:
    """Every context has a dozen dates, and strftime would be the slowest part of making it.

    It still writes whatever is no date, and early years, which only some Pythons pad.
    """
    return _date_filter(lambda at: quickly(at) if isinstance(at, date) and at.year >= 1000 else at.strftime(form))


def _day_and_time(at: date) -> str:
    clock = f"{at.hour:02}{at.minute:02}{at.second:02}" if isinstance(at, datetime) else "000000"
    return f"{at.year}{at.month:02}{at.day:02}T{clock}"


FILTERS = {
    "ds": _strftime_filter("%Y-%m-%d", lambda at: f"{at.year}-{at.month:02}-{at.day:02}"),
    "ds_nodash": _strftime_filter("%Y%m%d", lambda at: f"{at.year}{at.month:02}{at.day:02}"),
    "ts": _date_filter(lambda moment: moment.isoformat()),
    "ts_nodash": _strftime_filter("%Y%m%dT%H%M%S", _day_and_time),
    "ts_nodash_with_tz": _date_filter(lambda moment: moment.isoformat().replace("-", "").replace(":", "")),
}


class SandboxedEnvironment(jinja2.sandbox.SandboxedEnvironment):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.filters.update(FILTERS)

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        # Unlike Jinja's own sandbox, Airflow's lets templates read names with one leading underscore.
        return not jinja2.sandbox.is_internal_attribute(obj, attr)


class NativeEnvironment(jinja2.nativetypes.NativeEnvironment):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.filters.update(FILTERS)


class TemplateLoader(jinja2.FileSystemLoader):
    """Also looks in folders that are inside a zipped DAG."""

    def get_source(self, environment: jinja2.Environment, template: str) -> tuple[str, str, Callable[[], bool]]:
        for folder in self.searchpath:
            archive, is_zip, inner = f"{folder}/".partition(".zip/")
            if is_zip and os.path.isfile(archive + ".zip"):
                member = zipfile.Path(archive + ".zip", os.path.normpath(inner + template))
                if member.exists():
                    return member.read_text(encoding=self.encoding), os.path.join(folder, template), lambda: True
        return super().get_source(environment, template)


def _render_text(text: str, context: Mapping[str, Any], env: jinja2.Environment) -> Any:
    # Compiling even a constant takes Jinja longer than the rest of a small task.
    is_constant = (
        type(env) is SandboxedEnvironment
        and env.variable_start_string not in text
        and env.block_start_string not in text
        and env.comment_start_string not in text
        and "\r" not in text
        and env.newline_sequence == "\n"
        and not (env.line_statement_prefix or env.line_comment_prefix)
        and len(env.extensions) <= 1
        and all(name.startswith("jinja2.") for name in env.extensions)
    )
    if is_constant:
        return str(text) if env.keep_trailing_newline else str(text).removesuffix("\n")
    if file := _file_of_text.get(text):
        return env.template_class.from_code(env, env.compile(text, filename=file), env.globals).render(context)
    return env.from_string(text).render(context)


class ResolveMixin:
    """A placeholder in a template field, which gets its value when the task runs."""

    def iter_references(self) -> Iterable[tuple[Any, str]]:
        """The tasks, with their XCom keys, that the value comes from."""
        return ()

    def resolve(self, context: Mapping[str, Any]) -> Any:
        raise NotImplementedError


class LiteralValue(ResolveMixin):
    def __init__(self, value: Any) -> None:
        self.value = value

    def resolve(self, context: Mapping[str, Any]) -> Any:
        return self.value


def literal(value: Any) -> LiteralValue:
    """Keep a value in a template field from being rendered."""
    return LiteralValue(value)


class Templater(LoggingMixin):
    """Providers call and override the private methods too, so their names and signatures are Airflow's."""

    template_fields: Collection[str] = ()
    template_ext: Sequence[str] = ()

    def get_template_env(self, dag: DAG | None = None) -> jinja2.Environment:
        return dag.get_template_env() if dag else SandboxedEnvironment(cache_size=0)

    def prepare_template(self) -> None:
        """Called after template files are read and before they are rendered."""

    def resolve_template_files(self) -> None:
        """Replace the names of template files with their text."""
        for field in self.template_fields if self.template_ext else ():
            value = getattr(self, field, None)
            if self._names_file(value):
                setattr(self, field, self._read_template(value))
            elif isinstance(value, list):
                setattr(self, field, [self._read_template(item) if self._names_file(item) else item for item in value])
        self.prepare_template()

    def _names_file(self, value: object) -> bool:
        return isinstance(value, str) and value.endswith(tuple(self.template_ext))

    def _read_template(self, name: Any) -> Any:
        env = self.get_template_env()
        if not env.loader:
            return name
        try:
            text, file, _ = env.loader.get_source(env, name)
        except jinja2.TemplateNotFound:
            return name  # rendering reports it, unless the operator has dealt with the field by then
        _file_of_text[text] = file
        return text

    def render_template(
        self,
        content: Any,
        context: Mapping[str, Any],
        jinja_env: jinja2.Environment | None = None,
        seen_oids: set[int] | None = None,
    ) -> Any:
        """Render a string, or all that a container holds. Other objects have their template fields rendered."""
        env = jinja_env or self.get_template_env()
        seen = set() if seen_oids is None else seen_oids
        if id(content) in seen:
            return content
        if isinstance(content, str):
            if self._names_file(content):
                return self._load_template(content, env).render(context)
            return _render_text(content, context, env)
        if isinstance(content, ResolveMixin):
            return content.resolve(context)
        if hasattr(type(content), "_rendered"):  # an ObjectStoragePath
            return content._rendered(lambda text: _render_text(text, context, env))
        if isinstance(content, dict):
            return {key: self.render_template(item, context, env, seen) for key, item in content.items()}
        for kind in (list, set, tuple):
            if isinstance(content, kind):
                items = [self.render_template(item, context, env, seen) for item in content]
                return type(content)(*items) if hasattr(content, "_fields") else kind(items)
        self._render_nested_template_fields(content, context, env, seen)
        return content

    def _load_template(self, name: str, env: jinja2.Environment) -> jinja2.Template:
        try:
            return env.get_template(name)
        except jinja2.TemplateNotFound:
            folders = ", ".join(getattr(env.loader, "searchpath", ()))
            raise jinja2.TemplateNotFound(
                name,
                f"{name!r} ends like the name of a template file, and there is no such file in {folders}. "
                "Add its folder to the DAG's template_searchpath, or if it is not a template, end it with a space.",
            ) from None

    def _render_nested_template_fields(
        self, value: Any, context: Mapping[str, Any], jinja_env: jinja2.Environment, seen_oids: set[int]
    ) -> None:
        if id(value) not in seen_oids and not isinstance(value, type) and hasattr(value, "template_fields"):
            seen_oids.add(id(value))
            self._do_render_template_fields(value, value.template_fields, context, jinja_env, seen_oids)

    def _do_render_template_fields(
        self,
        parent: Any,
        template_fields: Iterable[str],
        context: Mapping[str, Any],
        jinja_env: jinja2.Environment,
        seen_oids: set[int],
    ) -> None:
        for field in template_fields:
            if not hasattr(parent, field):
                raise AttributeError(
                    f"{type(parent).__name__} lists {field!r} in template_fields but has no such attribute. "
                    f"Set self.{field} in its constructor."
                )
            value = getattr(parent, field)
            if value is None or (isinstance(value, str) and not value):
                continue
            try:
                if callable(value):
                    rendered = value(context=context, jinja_env=jinja_env)
                else:
                    rendered = self.render_template(value, context, jinja_env, seen_oids)
            except Exception:
                self.log.error("Could not render the field %r of %r", field, parent)
                raise
            setattr(parent, field, rendered)
