"""The term language: logical values, requests for registers, and machine operations."""
