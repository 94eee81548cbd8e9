"""What operations share at run time: the link to a host, detached jobs, tools and the report."""
