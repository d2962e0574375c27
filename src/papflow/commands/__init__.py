"""The papflow command: parse, call the library, write."""
