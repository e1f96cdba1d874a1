"""The experiments of Mayer et al., "SPECTRE", Middleware 2017, behind `spectre bench paper`.

Nothing here is a public interface.
"""
