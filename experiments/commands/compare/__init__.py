"""`compare`: planning and running a study."""
