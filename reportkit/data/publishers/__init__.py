"""Layouts that one publisher uses, which are recognised without being described."""
