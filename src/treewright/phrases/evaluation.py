"""What evaluations say."""

PHRASES: dict[str, tuple[str, str]] = {}
