"""Reads files as people save them. Each is understood whole, or refused."""
