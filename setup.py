"""Each folder installs as tipwatch.NAME. Everything else is in setup.cfg."""

from setuptools import find_packages, setup

FOLDERS = ["abm", "cli", "core", "ews", "files", "ml", "studies", "visualization"]

setup(
    package_dir={f"tipwatch.{folder}": folder for folder in FOLDERS},
    packages=[f"tipwatch.{package}" for package in find_packages(include=[f"{folder}*" for folder in FOLDERS])],
)
