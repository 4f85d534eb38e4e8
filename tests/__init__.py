"""A regular package, since a dependency of evalplus installs one of this name that would hide a folder."""
