"""What providers need of the core."""

HOMES: dict[str, str] = {}

NOT_YET: dict[str, str] = {
    "sending email": "EmailOperator send_email",
    "masking chosen values in logs": "mask_secret",
    "looking up providers": "ProvidersManager",
}

PATHS: dict[str, str] = {
    "operators.email operators.email_operator": "EmailOperator",
    "utils.email": "send_email",
    "utils.log.secrets_masker sdk.log sdk.execution_time.secrets_masker": "mask_secret",
    "providers_manager": "ProvidersManager",
}
