"""The settings of spamd.yaml. Each key's docstring is its entry in the generated reference."""

from spamd.config.loading import SYSTEM_CONFIG, find_config, load_config
from spamd.config.root import Config

__all__ = ["SYSTEM_CONFIG", "Config", "find_config", "load_config"]
