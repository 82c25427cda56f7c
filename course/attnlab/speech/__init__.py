"""Speech for labs 06 and 07. Importing any of it needs no download and no extra package."""
