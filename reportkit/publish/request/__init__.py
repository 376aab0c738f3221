"""What is asked for: a template, its parameters, and the job that they make."""
