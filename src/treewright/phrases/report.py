"""What pictures and reports say."""

PHRASES: dict[str, tuple[str, str]] = {}
