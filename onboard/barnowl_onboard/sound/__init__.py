"""Hearing calls and whistles under the rotors."""
