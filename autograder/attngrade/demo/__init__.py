"""`attngrade demo`: a simulated class, taken through a week."""
