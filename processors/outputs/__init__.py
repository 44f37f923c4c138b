"""The files and tables that commands write."""
