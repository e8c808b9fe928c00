"""The reader for the files of SPSS, Stata and SAS."""
