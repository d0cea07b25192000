"""The report of Hilder, Harvey and Theobald's studies: isolated words, segmented phones and viewer tests."""
