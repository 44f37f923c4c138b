"""Input layouts: mappings from a file's branches to deposits, tracks, truth and ids."""
