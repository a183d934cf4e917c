"""The built-in part of the ssh provider. The work is done by internal/action/ssh."""
