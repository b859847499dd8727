"""Loads the config files and --config, with every YAML spelling of a number as a number.

Snakemake's own loader reads 1e-3 as a string, and every nested value of --config too. A string
cannot be told from a quoted number afterwards, so the sources are parsed again.
"""

import json
import re
from io import StringIO
from pathlib import Path
from typing import Any

import yaml
from loading import ROOT
from snakemake.common import parse_key_value_arg
from snakemake.common.configfile import load_configfile
from snakemake.settings.types import ConfigSettings
from snakemake.utils import update_config

from planning.checking import ConfigError, Settings


class _NumberLoader(yaml.SafeLoader):
    """PyYAML implements YAML 1.1. This also resolves the numbers that only YAML 1.2 has."""

    def construct_yaml_int(self, node: yaml.ScalarNode) -> int:
        """Read leading zeros as YAML 1.2 does: 010 is ten, and octal is 0o10."""
        if re.fullmatch(r"[-+]?[0-9]+", node.value):
            return int(node.value)
        return super().construct_yaml_int(node)


_NumberLoader.add_constructor("tag:yaml.org,2002:int", _NumberLoader.construct_yaml_int)
_NumberLoader.add_implicit_resolver(
    "tag:yaml.org,2002:int", re.compile(r"[-+]?([0-9]+|0o[0-7]+)$"), list("-+0123456789")
)
_NumberLoader.add_implicit_resolver(
    "tag:yaml.org,2002:float",
    re.compile(r"[-+]?(\.[0-9]+|[0-9][0-9_]*(\.[0-9_]*|(?=[eE])))([eE][-+]?[0-9]+)?$"),
    list("-+.0123456789"),
)


def load_config(settings: ConfigSettings) -> tuple[Settings, Settings]:
    """Return config.yaml merged with the user's overrides, and the overrides alone."""
    overrides: Settings = {}
    for file in settings.configfiles:
        update_config(overrides, _load_file(file))
    for argument in settings.config_args or ():
        key, text = parse_key_value_arg(argument, "--config takes KEY=VALUE")
        value = settings.config[key]
        is_nested = isinstance(value, dict | list)
        update_config(overrides, {key: _parse_yaml(text, key) if is_nested else value})
    config: Settings = {}
    if not (overrides and settings.replace_workflow_config):
        update_config(config, _load_file(ROOT / "config.yaml"))
    update_config(config, overrides)
    return config, overrides


def _load_file(file: Path) -> Settings:
    text = file.read_text("utf-8")
    try:
        return json.loads(text)
    except ValueError:
        content = _parse_yaml(text, str(file))
    if "__use_yte__" in content:  # a template, which Snakemake expands
        return load_configfile(StringIO(yaml.safe_dump(content, sort_keys=False)))
    return content


def _parse_yaml(text: str, source: str) -> Any:
    try:
        return yaml.load(text, _NumberLoader)
    except yaml.YAMLError as error:
        raise ConfigError(source, error) from None
