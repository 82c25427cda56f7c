"""Work out of Canvas or Moodle, and grades back in."""
