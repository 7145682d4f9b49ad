"""`failures` measures how often decryption fails, and its noise margin."""
