"""From jets that are none of the standard objects to a significance and to limits."""
