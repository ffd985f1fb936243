"""Defines what a review reports beside its findings."""
