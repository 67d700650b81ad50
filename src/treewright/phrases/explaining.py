"""What explanations and comparisons say."""

PHRASES: dict[str, tuple[str, str]] = {}
