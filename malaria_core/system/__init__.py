"""Files, threads, progress, CSV and statistics: nothing here knows of malaria."""
