"""The database and the picture files under MALARIA_HOME."""
