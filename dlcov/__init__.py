"""Debug-location coverage for optimized builds."""
