"""Importing people and departments from the CSV and Excel files that HR systems export."""
