"""Files as people save them: each is understood whole, or refused."""
