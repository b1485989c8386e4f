"""Random programs and rule instances, for testing tilesat against its simulator."""
