"""A signed report as files: PDF, CSV, JSON and FHIR."""
