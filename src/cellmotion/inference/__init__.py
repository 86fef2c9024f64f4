"""Fitting models to tracks, checking the fit, and choosing between models."""
