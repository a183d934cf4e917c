"""Composes email, and hands it to `[email] email_backend`: by default, the smtp provider."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from email.mime.application import MIMEApplication
from email.mime.multipart import MIMEMultipart
from email.mime.text import MIMEText
from email.utils import formatdate
from pathlib import Path
from typing import Any

from airflow.configuration import conf
from airflow.utils.module_loading import import_string

_Addresses = str | Iterable[str]


def get_email_address_list(addresses: _Addresses) -> list[str]:
    return re.split(r"\s*[,;]\s*", addresses) if isinstance(addresses, str) else list(addresses)


def build_mime_message(
    mail_from: str | None,
    to: _Addresses,
    subject: str,
    html_content: str,
    files: Iterable[str] | None = None,
    cc: _Addresses | None = None,
    bcc: _Addresses | None = None,
    mime_subtype: str = "mixed",
    mime_charset: str = "utf-8",
    custom_headers: Mapping[str, Any] | None = None,
) -> tuple[MIMEMultipart, list[str]]:
    """Return the message, and everyone to deliver it to."""
    to, cc, bcc = (get_email_address_list(addresses or []) for addresses in (to, cc, bcc))
    message = MIMEMultipart(mime_subtype, _subparts=[MIMEText(html_content, "html", mime_charset)])
    headers = {"Subject": subject, "From": mail_from, "To": ", ".join(to), "CC": ", ".join(cc)}
    for name, value in (*headers.items(), ("Date", formatdate(localtime=True)), *(custom_headers or {}).items()):
        if value:
            message[name] = value
    for file in map(Path, files or ()):
        attachment = MIMEApplication(file.read_bytes(), Name=file.name)
        attachment.add_header("Content-Disposition", "attachment", filename=file.name)
        attachment.add_header("Content-ID", f"<{file.name}>")
        message.attach(attachment)
    return message, [*to, *cc, *bcc]


def send_email(
    to: _Addresses, subject: str, html_content: str, files: Iterable[str] | None = None, **options: Any
) -> None:
    options["conn_id"] = options.get("conn_id") or conf.get("email", "email_conn_id")
    options.setdefault("from_email", conf.get("email", "from_email", fallback=None))
    backend = conf.getimport("email", "email_backend")
    backend(", ".join(get_email_address_list(to)), subject, html_content, files=files, **options)


def send_email_smtp(
    to: _Addresses,
    subject: str,
    html_content: str,
    files: Iterable[str] | None = None,
    *,
    conn_id: str = "smtp_default",
    **options: Any,
) -> None:
    with import_string("airflow.providers.smtp.hooks.smtp.SmtpHook")(smtp_conn_id=conn_id) as hook:
        hook.send_email_smtp(to=to, subject=subject, html_content=html_content, files=files, **options)
