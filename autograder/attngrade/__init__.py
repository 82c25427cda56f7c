"""The instructor's side of the course: class folders, hidden tests and the build."""
