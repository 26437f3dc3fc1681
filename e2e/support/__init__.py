"""Code that the end-to-end tests share. There are no tests in this folder."""
