"""Reading the tables of `TableDataset`: first their cells as they are stored, then what those mean."""
