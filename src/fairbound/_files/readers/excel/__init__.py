"""Readers for Excel workbooks, in the xlsx and xls formats."""
