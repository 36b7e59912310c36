import tomllib

from support import ROOT


def test_every_package_is_installed():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]["packages"]
    found = {".".join(path.parent.relative_to(ROOT).parts) for path in (ROOT / "gpumine").rglob("__init__.py")}
    assert found - set(listed) == set()
