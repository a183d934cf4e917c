"""What the standard sensors and operators defer to."""
