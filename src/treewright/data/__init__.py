"""Reading tables, and encoding them with a schema that travels with the model."""
