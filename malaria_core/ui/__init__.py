"""What the pages share. With app.py and pages/, the only importer of Streamlit."""
