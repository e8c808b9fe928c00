"""Type inference, and the conversion of cells to numbers, dates, booleans and categories."""
