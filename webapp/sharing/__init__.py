"""Links that open one result without an account."""
