"""The errors that a user can mend. The command line prints each as one line."""


class LandmarkError(ValueError):
    """Base class of this package's errors."""


class DataError(LandmarkError):
    """Features, labels or a data file cannot be used."""


class ModelFileError(LandmarkError):
    """A model cannot be read from, or written to, a file."""


class SettingError(LandmarkError):
    """A setting is out of range, or cannot work with this data or machine."""


class PluginError(LandmarkError):
    """A plugin is unknown, ambiguous or broken, or broke its contract."""
