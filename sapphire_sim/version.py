"""The release, apart from the package so that any layer can read it."""

VERSION = "0.2.0"
