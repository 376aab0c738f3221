"""What runs in a notebook's kernel, or in JupyterLab's server, on a template's behalf."""
