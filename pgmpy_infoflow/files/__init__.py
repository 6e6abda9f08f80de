"""Reading tables, graphs and models."""
